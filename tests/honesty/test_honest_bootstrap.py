"""The bootstrap's intervals and errors, for statistics whose true value is zero."""

import numpy as np
import pytest
import sapwood as sw
from levels import assert_covers, assert_unbiased, simulate

#: With 60 rows or groups, the bootstrap's 95% is known to be nearer 94%.
LEVEL = 0.94


def test_the_mean_of_independent_rows():
    def trial(rng):
        result = sw.bootstrap(rng.normal(size=60), np.mean, n_resamples=500, random_state=rng)
        return [result.interval(method) for method in ("percentile", "normal", "bca")]

    assert_covers(simulate(trial, 200), 0, LEVEL)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_mean_of_rows_in_groups(is_weighted):
    def trial(rng):
        groups = np.repeat(np.arange(60), rng.integers(1, 12, 60))
        values = rng.normal(size=60)[groups] + rng.normal(size=len(groups))
        weights = rng.random(len(groups)) if is_weighted else np.ones(len(groups))
        result = sw.bootstrap(
            (values, weights),
            lambda values, weights: values @ weights / weights.sum(),
            groups=groups,
            n_resamples=100,
            random_state=rng,
        )
        return (*result.interval("normal"), result.estimate**2 - result.std_error**2)

    found = simulate(trial, 100)
    assert_covers(found[:, :2], 0, LEVEL)
    assert_unbiased(found[:, 2], 0)
