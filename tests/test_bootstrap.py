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
