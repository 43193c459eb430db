"""Checks by simulation that an estimate holds its stated level on data with no signal.

Every run is seeded, so a test that passes always passes. The margins allow for the chance of the
simulation itself, so that a change to a random stream does not break a test.
"""

import numpy as np
from scipy import stats

#: The chance that a sound method fails one check on fresh seeds.
FALSE_ALARM = 0.001


def simulate(trial, n_runs):
    """`trial(rng)` for each of so many generators, as an array with a row for each."""
    return np.array([trial(np.random.default_rng([2024, run])) for run in range(n_runs)])


def assert_rate(events, at_most, at_least=0.0):
    """Each column of `events`, such as p < 0.05 or a missed interval, occurs at such a rate."""
    events = np.asarray(events)
    assert events.dtype == bool
    low = stats.binom.ppf(FALSE_ALARM, len(events), at_least)
    high = stats.binom.isf(FALSE_ALARM, len(events), at_most)
    counts = events.sum(axis=0)
    assert np.all((low <= counts) & (counts <= high)), (
        f"the rate is {counts / len(events)}, not from {at_least} to {at_most}"
    )


def assert_p_values(p_values):
    """About 5% are below 0.05, and about half below a half."""
    assert np.isfinite(p_values).all()
    assert_rate(np.asarray(p_values) < 0.05, at_most=0.05, at_least=0.02)
    assert_rate(np.asarray(p_values) < 0.5, at_most=0.5, at_least=0.35)


def assert_covers(limits, truth, level=0.95):
    """The intervals, whose two limits are in the last axis, hold the truth often enough."""
    limits = np.asarray(limits)
    assert_rate(~((limits[..., 0] <= truth) & (truth <= limits[..., 1])), at_most=1 - level)


def assert_unbiased(estimates, truth, slack=0.0):
    """The mean of each column is the truth, give or take `slack` and its own error."""
    gaps = np.asarray(estimates, float) - truth
    margin = stats.t.isf(FALSE_ALARM / 2, len(gaps) - 1) * stats.sem(gaps)
    assert np.all(abs(gaps.mean(axis=0)) <= slack + margin), f"the bias is {gaps.mean(axis=0)}"
