"""P-values and limits for the estimates and tests that the core finds."""

from typing import Any, NamedTuple

import numpy as np

from .._types import Floats


def t_quantile(level: float, df: Any) -> Floats:
    """The half-width of an interval, in standard errors. Infinite `df` is the normal."""
    from scipy import special

    tail = (1 + level) / 2
    # The quantile is slow to find, and most estimates share their degrees of freedom.
    distinct, places = np.unique(df, return_inverse=True)
    found = np.where(np.isinf(distinct), special.ndtri(tail), special.stdtrit(distinct, tail))
    quantiles: Floats = found[places].reshape(np.shape(df))
    return quantiles


class Estimates(NamedTuple):
    """Each one's error, in standard errors, is `stretch` times Student's t on `df`."""

    values: Floats
    std_errors: Floats
    df: Floats
    stretch: Floats

    @classmethod
    def of(cls, found: list[dict[str, Any]]) -> "Estimates":
        """From the core's `Estimate`s."""
        rows = [
            (one["estimate"], one["std_error"], one["tail"]["df"], one["tail"]["stretch"])
            for one in found
        ]
        return cls(*np.array(rows, np.float64).reshape(-1, 4).T)

    def limits(self, level: float) -> Floats:
        """The lower ones, and the upper."""
        margins = self.std_errors * self.stretch * t_quantile(level, self.df)
        return np.stack([self.values - margins, self.values + margins])

    def columns(self, level: float = 0.95) -> dict[str, Floats]:
        """With the test that each is zero."""
        from scipy import special

        with np.errstate(divide="ignore", invalid="ignore"):
            statistics = self.values / self.std_errors
        below = -abs(statistics) / self.stretch
        tail = np.where(np.isinf(self.df), special.ndtr(below), special.stdtr(self.df, below))
        low, high = self.limits(level)
        return {
            "estimate": self.values,
            "std_error": self.std_errors,
            "statistic": statistics,
            "p_value": 2 * tail,
            "conf_low": low,
            "conf_high": high,
        }


def test_columns(tests: list[dict[str, float] | None]) -> dict[str, Any]:
    """Of the core's `Test`s. None is a row with no test."""
    from scipy import special

    statistic, df, residual_df = (
        np.array([test[name] if test else np.nan for test in tests], np.float64)
        for name in ("statistic", "df", "residual_df")
    )
    is_chi_square = np.isinf(residual_df)
    p_value: Floats = np.where(
        is_chi_square, special.chdtrc(df, statistic), special.fdtrc(df, residual_df, statistic)
    )
    kinds = np.where(is_chi_square, "chi-square", np.where(np.isnan(df), "", "F"))
    return {
        "test": kinds.tolist(),
        "statistic": statistic,
        "df": df.astype(np.int64) if all(tests) else df,
        "residual_df": residual_df,
        "p_value": p_value,
    }


def information_criteria(log_likelihood: float, n_parameters: int, n_rows: int) -> dict[str, float]:
    """As R's `logLik`, `AIC` and `BIC`."""
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * n_parameters - 2 * log_likelihood,
        "bic": float(np.log(n_rows)) * n_parameters - 2 * log_likelihood,
    }
