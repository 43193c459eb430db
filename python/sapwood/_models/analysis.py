"""What follows a linear fit: tests of whole terms, variance inflation and diagnostics."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core, _input
from .._base.estimator import Estimator, on_snapshot
from .._base.internals import internals
from .._reports.table import Table
from .._types import Data, Floats, Vector


def _test_columns(tests: list[dict[str, float]]) -> dict[str, Any]:
    from scipy import special

    statistic, df, residual_df = (
        np.array([test[name] for test in tests], np.float64)
        for name in ("statistic", "df", "residual_df")
    )
    p_value: Floats = np.where(
        np.isinf(residual_df),
        special.chdtrc(df, statistic),
        special.fdtrc(df, residual_df, statistic),
    )
    return {
        "test": np.where(np.isinf(residual_df), "chi-square", "F").tolist(),
        "statistic": statistic,
        "df": df.astype(np.int64),
        "residual_df": residual_df,
        "p_value": p_value,
    }


def anova(small: Any, large: Any) -> Table:
    """Tests a linear model against a larger one that holds it, as R's `anova` does.

    Where the dispersion is estimated (least squares, quasi-Poisson and gamma) it is the F test, and
    otherwise the likelihood-ratio test. With a robust `covariance` or class weights it is Wald's
    test of the coefficients that `small` lacks.

    Parameters
    ----------
    small, large : fitted estimator
        Two of `LinearRegression`, `LogisticRegression` or `GeneralizedLinearRegression`, of one
        kind and with no penalty. Fits to different rows, targets or weights are refused, as are
        models that plainly are not nested.

    Returns
    -------
    Table
        One row: `test` ("F" or "chi-square"), `statistic`, `df`, `residual_df` (of the F
        distribution; infinite for a chi-square) and `p_value`.

    Examples
    --------
    >>> X, wage = sw.datasets.load_wages()
    >>> small = sw.LinearRegression(formula="education").fit(X, wage)
    >>> large = sw.LinearRegression(formula="education + occupation").fit(X, wage)
    >>> test = sw.anova(small, large)
    >>> int(test["df"][0]), bool(test["p_value"][0] < 0.001)
    (5, True)
    """
    models = [internals(model) for model in (small, large)]
    for model in models:
        if not isinstance(model, Analysable):
            raise TypeError(f"anova compares linear models, not {type(model).__name__}")
    return Table(_test_columns([_core.anova(models[0]._model, models[1]._model)]))


class Analysable(Estimator):
    """Each of these needs the training rows again, since a model does not keep them."""

    def _examine(self, function: Callable[..., Any], X: Data, y: Vector, weights: Vector) -> Any:
        training = self._training_again(_input.as_table(X), y, weights)
        with self._job("Examining") as job:
            return function(self._model, training, job.handle)

    @on_snapshot
    def drop1(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> Table:
        """Tests the removal of each whole term, as R's `drop1` does, by the tests of `anova`.

        A term that is part of an interaction is not tested. With no formula, each column is a term.

        Parameters
        ----------
        X, y, sample_weight
            As they were given to `fit`. Other rows are refused.

        Returns
        -------
        Table
            `term`, `test`, `statistic`, `df`, `residual_df` and `p_value`.
        """
        tests = self._examine(_core.drop1, X, y, sample_weight)
        terms = [entry["term"] for entry in tests]
        return Table({"term": terms} | _test_columns([entry["test"] for entry in tests]))

    @on_snapshot
    def variance_inflation(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> Table:
        """How much the other terms inflate each one's variance, as `vif` in R's car package.

        Parameters
        ----------
        X, y, sample_weight
            As they were given to `fit`. Other rows are refused.

        Returns
        -------
        Table
            `term`, `df`, `vif` (the generalised factor, where `df` is above 1) and
            `std_error_factor`, which is `vif ** (1 / (2 * df))` and compares terms of any size.
        """
        found = self._examine(_core.variance_inflation, X, y, sample_weight)
        df = np.array([term["df"] for term in found], np.int64)
        logs = np.array([term["log_factor"] for term in found], np.float64)
        with np.errstate(over="ignore", invalid="ignore"):
            factors = {"vif": np.exp(logs), "std_error_factor": np.exp(logs / (2 * df))}
        return Table({"term": [term["term"] for term in found], "df": df} | factors)

    @on_snapshot
    def diagnostics(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> Table:
        """How well each training row is fitted, and how much it sways the fit, as in R.

        Parameters
        ----------
        X, y, sample_weight
            As they were given to `fit`. Other rows are refused.

        Returns
        -------
        Table
            For each row: `fitted` (the mean, or the probability of the modelled class), `residual`
            (outside least squares, the deviance residual), `std_residual`, `leverage` and
            `cooks_distance`. The last three are NaN for a row of no weight. They are the classical
            ones, whatever the `covariance`. A logistic regression must have two classes.
        """
        return Table(self._examine(_core.diagnostics, X, y, sample_weight))
