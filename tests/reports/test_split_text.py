import numpy as np
import pytest
from sapwood._reports.split_text import format_threshold


def written(low, high, kind="number"):
    threshold = low + (high - low) / 2
    return format_threshold(threshold if threshold > low else high, low, kind)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.12317, 0.125991, "0.125"),
        (0.1234561, 0.1234579, "0.123457"),
        (10.5, 10.57, "10.535"),
        (-40, -39, "-39.5"),
        (1.7e9 + 1, 1.7e9 + 2, "1700000001.5"),
        (100_000.3, 146_913.1, "123457"),
        (990.123, 1009.321, "999.7"),
        (1.23456e-12, 1.34567e-12, "1.29e-12"),
        (1 + 2**-52, 1 + 2**-51, "1.0000000000000004"),
    ],
)
def test_numbers(low, high, expected):
    assert written(low, high) == expected


def test_the_text_always_parts_the_neighbouring_values():
    rng = np.random.default_rng(0)
    lows = rng.standard_normal(3000) * 10.0 ** rng.integers(-20, 20, 3000)
    highs = np.nextafter(lows + abs(lows) * 10 ** rng.uniform(-17, 1, 3000), np.inf)
    for low, high in zip(lows.tolist(), highs.tolist(), strict=True):
        assert low < float(written(low, high)) <= high


def test_dates_and_durations():
    assert written(18262, 18263, "date") == "2020-01-02"
    assert written(18262.1, 18262.2, "date") == "2020-01-01 04:00:00"
    assert written(1.23456, 1.34567, "duration") == "1.29 days"


def test_without_the_neighbour_no_digit_is_dropped():
    assert format_threshold(0.1 + 0.0234567, None, "number") == "0.1234567"
