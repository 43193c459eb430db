import tracemalloc

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from scipy import stats

SKEWED = np.random.default_rng(0).exponential(size=60)


def test_the_mean_has_its_known_error():
    result = sw.bootstrap(SKEWED, np.mean, n_resamples=20_000, random_state=0)
    assert result.std_error == pytest.approx(SKEWED.std() / 60**0.5, rel=0.02)
    assert_allclose(
        result.interval("normal"),
        SKEWED.mean() - result.bias + np.array([-1, 1]) * 1.959964 * result.std_error,
    )
    assert sw.bootstrap(SKEWED, np.var, n_resamples=50_000, random_state=0).bias == pytest.approx(
        -SKEWED.var() / 60, rel=0.3
    )


@pytest.mark.parametrize("method", ["percentile", "bca"])
def test_intervals_equal_scipys_on_the_same_replicates(method):
    result = sw.bootstrap(SKEWED, np.std, random_state=0)
    earlier = type("Earlier", (), {"bootstrap_distribution": result.replicates})
    expected = stats.bootstrap(
        (SKEWED,),
        np.std,
        n_resamples=0,
        bootstrap_result=earlier,
        method=method,
        confidence_level=0.9,
    )
    assert_allclose(result.interval(method, 0.9), expected.confidence_interval)


def test_batches_frames_and_pairs_see_the_same_rows():
    other = SKEWED**2
    forms = [
        ((SKEWED, other), lambda a, b, axis=None: a.sum(axis=axis) / b.sum(axis=axis)),
        ((SKEWED.tolist(), other), lambda a, b: a.sum() / b.sum()),
        (
            pd.DataFrame({"a": SKEWED, "b": other}),
            lambda frame: frame["a"].sum() / frame["b"].sum(),
        ),
    ]
    first, *rest = (
        sw.bootstrap(*form, n_resamples=300, random_state=0).replicates for form in forms
    )
    assert_allclose(rest, [first] * 2)


def test_a_vector_statistic_and_a_constant_one():
    result = sw.bootstrap(SKEWED, lambda x: [x.mean(), 1.0], n_resamples=200, random_state=0)
    assert result.replicates.shape == (200, 2) and result.interval("bca")[1].tolist() == [1, 1]


def test_memory_is_bounded():
    values = np.random.default_rng(0).random(100_000)
    tracemalloc.start()
    sw.bootstrap(values, np.mean, n_resamples=500)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60e6


def test_an_undefined_statistic_is_an_error():
    with pytest.raises(ValueError, match="NaN on"):
        sw.bootstrap([1, 2, np.nan], np.mean)


def test_infinite_replicates_give_infinite_limits():
    # The two ones are both left out of about 12% of the resamples.
    def odds(x):
        return (x == 0).sum() / x.sum() if x.any() else np.inf

    result = sw.bootstrap(np.arange(20) < 2, odds, random_state=0)
    assert result.std_error == result.bias == np.inf
    for method in ("percentile", "bca"):
        low, high = result.interval(method)
        assert 0 < low < 9 and high == np.inf
    assert result.interval("normal").tolist() == [-np.inf, np.inf]
    negated = sw.bootstrap(np.arange(20) < 2, lambda x: -odds(x), random_state=0)
    assert_allclose(negated.interval(), -result.interval()[::-1])


@pytest.mark.parametrize("statistic", [np.mean, np.median])
@pytest.mark.parametrize(("unit", "origin"), [(0.1, 0), (1e-30 / 3, 0), (0.7, -2.1), (0.1, 1e6)])
def test_ties_do_not_depend_on_units(statistic, unit, origin):
    counts = np.random.default_rng(1).poisson(3, 12).astype(float)
    whole, scaled = (
        sw.bootstrap(data, statistic, random_state=0).interval("bca")
        for data in (counts, counts * unit + origin)
    )
    assert_allclose((scaled - origin) / unit, whole, rtol=1e-7)


def test_whole_groups_are_drawn():
    groups = np.tile(np.arange(60), 3)
    grouped = sw.bootstrap(SKEWED[groups], np.mean, groups=groups, n_resamples=300, random_state=0)
    single = sw.bootstrap(SKEWED, np.mean, n_resamples=300, random_state=0)
    assert_allclose(grouped.interval("bca"), single.interval("bca"))
    assert "of 60 groups" in repr(grouped)


def test_names_are_kept_and_pair_the_elements():
    letters = pd.Series([*"ab"] * 30 + ["a"])
    result = sw.bootstrap(letters, lambda x: x.value_counts(), n_resamples=99, random_state=0)
    plain = sw.bootstrap(letters, lambda x: (x == "a").sum(), n_resamples=99, random_state=0)
    assert result.names == ["a", "b"] and plain.names is None and "\nb  " in repr(result)
    assert_allclose(result.replicates[:, 0], plain.replicates)
    with pytest.raises(ValueError, match="'c' on some resamples only"):
        sw.bootstrap(pd.Series([*"aaabbbc"] + ["a", "b"] * 20), lambda x: x.value_counts())


def test_records_and_a_table_of_coefficients():
    records = [{"x": x, "y": x**2} for x in SKEWED]

    def coefficients(rows):
        X = [{"x": row["x"]} for row in rows]
        return sw.LinearRegression().fit(X, [row["y"] for row in rows]).coefficients_

    result = sw.bootstrap(records, coefficients, n_resamples=5)
    assert result.names == coefficients(records)["term"].tolist()
    assert_allclose(result.estimate, np.polyfit(SKEWED, SKEWED**2, 1)[::-1])
