"""What follows a linear fit: tests of whole terms, variance inflation and diagnostics."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._base.estimator import Estimator, on_snapshot
from .._base.internals import internals
from .._reports.table import Table
from .._types import Data, Vector
from .wald import test_columns


def anova(*models: Any) -> Table:
    """Tests each of some linear models against the one before, as R's `anova` does.

    Where the dispersion is estimated it is the F test, with the last model's dispersion, and
    otherwise the likelihood-ratio test. With a robust `covariance` it is Wald's test of what the
    smaller model lacks.

    Parameters
    ----------
    *models : fitted estimator
        Two or more of `LinearRegression`, `LogisticRegression` or `GeneralizedLinearRegression`,
        of one kind, with no penalty, and from the smallest up. Fits to different rows, targets or
        weights are refused, as are models that are not nested.

    Returns
    -------
    Table
        A row for each `model`, with its `residual_df` and its `rss` or `residual_deviance`. Then,
        from the second row on: the `df` and the `sum_of_squares` or `deviance` that it gains, the
        `test` ("F" or "chi-square"), its `statistic` and its `p_value`.

    Examples
    --------
    >>> X, wage = sw.datasets.load_wages()
    >>> small = sw.LinearRegression(formula="education").fit(X, wage)
    >>> large = sw.LinearRegression(formula="education + occupation").fit(X, wage)
    >>> sw.anova(small, large).select("model", "rss", "df", "statistic")
    model                     rss   df  statistic
    education               12023  nan        nan
    education + occupation  10923    5      10.62
    """
    fitted = []
    for model in map(internals, models):
        if not isinstance(model, Analysable):
            raise TypeError(f"anova compares linear models, not {type(model).__name__}")
        fitted.append(model)
    if len(fitted) < 2:
        raise TypeError("anova compares two or more models; for one, use model.anova(X, y)")
    rows = _core.anova([model._model for model in fitted])
    return Table(_anova_columns(rows, "model", fitted[0]))


def _anova_columns(rows: list[dict[str, Any]], label: str, model: "Analysable") -> dict[str, Any]:
    gain, left = model._deviance_names()
    comparisons = [row["comparison"] for row in rows]
    tests = test_columns([one and one["test"] for one in comparisons])
    return {
        label: [row["label"] for row in rows],
        "residual_df": np.array([row["residual_df"] for row in rows], np.int64),
        left: [row["residual_deviance"] for row in rows],
        "df": tests["df"],
        gain: [one["deviance"] if one else np.nan for one in comparisons],
    } | {name: tests[name] for name in ("test", "statistic", "p_value")}


class Analysable(Estimator):
    """Each of these needs the training rows again, since a model does not keep them."""

    @on_snapshot
    def _facts(self) -> dict[str, Any]:
        """The parameters that it was fitted with, and what is quick to know of the fit."""
        return self._model.describe()[1] | _core.linear_facts(self._model)

    @on_snapshot
    def _report(self) -> dict[str, Any]:
        return self._facts() | _core.linear_report(self._model)

    def _complete(self) -> None:
        """Computes any standard errors that were deferred."""

    def _deviance_names(self) -> tuple[str, str]:
        """Of what a term gains, and of what is left."""
        return "deviance", "residual_deviance"

    @property
    def statistics_(self) -> dict[str, float]:
        """The measures of fit."""
        raise NotImplementedError

    def _examine(
        self, function: Callable[..., Any], X: Data, y: Vector, weights: Vector, *arguments: Any
    ) -> Any:
        return self._examine_rows(function, X, y, weights, *arguments)[0]

    def _examine_rows(
        self, function: Callable[..., Any], X: Data, y: Vector, weights: Vector, *arguments: Any
    ) -> tuple[Any, Any]:
        """Also gives the positions of the rows that are used, unless all are."""
        training, observed = self._read_again(X, y, weights)
        with self._job("Examining") as job:
            return function(self._model, training, *arguments, job.handle), observed.rows

    @on_snapshot
    def anova(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> Table:
        """Tests each term against those before it, as R's `anova` of one model does.

        The tests are those of `sapwood.anova`. They depend on the order of the terms, unless the
        design is balanced; those of `drop1` do not.

        Parameters
        ----------
        X, y, sample_weight
            As they were given to `fit`. Other rows are refused.

        Returns
        -------
        Table
            A row for each `term`, and then one for the residuals: `df`, `sum_of_squares` with
            `mean_square` or else `deviance`, `test`, `statistic` and `p_value`.
        """
        rows = self._examine(_core.sequential_anova, X, y, sample_weight)
        terms, fit = _anova_columns(rows, "term", self), self.statistics_
        gain = self._deviance_names()[0]
        residuals = {"term": "Residuals", "df": fit["residual_df"], gain: fit["deviance"]}
        residuals |= {"test": "", "statistic": np.nan, "p_value": np.nan}
        columns: dict[str, Any] = {name: [*terms[name], last] for name, last in residuals.items()}
        order = list(columns)
        if gain == "sum_of_squares":
            with np.errstate(invalid="ignore"):
                columns["mean_square"] = np.divide(columns[gain], columns["df"])
            order.insert(3, "mean_square")
        return Table(columns).select(*order)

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
            `term`, `test`, `statistic`, `df`, `residual_df` and `p_value`; the `sum_of_squares` or
            `deviance` that is lost with the term; and the `aic` without it, with its `aic_change`
            from that in `statistics_`. A negative change favours the removal.
        """
        found = self._examine(_core.drop1, X, y, sample_weight)
        changes = np.array([one["aic_change"] for one in found], np.float64)
        return Table(
            {"term": [one["term"] for one in found]}
            | test_columns([one["test"] for one in found])
            | {self._deviance_names()[0]: [one["deviance"] for one in found]}
            | {"aic": self.statistics_["aic"] + changes, "aic_change": changes}
        )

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
            For each `row`, by its label in a pandas frame or else its position: `fitted` (the mean,
            or the probability of the modelled class), `residual` (outside least squares, the
            deviance residual), `std_residual`, `studentized_residual`, `leverage` and
            `cooks_distance`. The last four are NaN for a row of no weight. They are the classical
            ones, whatever the `covariance`. A logistic regression must have two classes.
        """
        columns, rows = self._examine_rows(_core.diagnostics, X, y, sample_weight)
        rows = np.arange(len(columns["fitted"])) if rows is None else rows
        labels = X.index.to_numpy()[rows] if hasattr(X, "iloc") else rows
        return Table({"row": labels} | columns)
