"""Limits for a linear model's coefficients, and estimates of functions of them."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import on_snapshot
from .._reports.table import Table
from .._types import Data, Floats, Vector
from .analysis import Analysable
from .hypotheses import parse_hypothesis
from .wald import Estimates, t_quantile, test_columns

#: The links under which a coefficient's exponential is a ratio, with that ratio's name.
RATIOS = {"log": "ratio", "logit": "odds_ratio", "cloglog": "ratio"}


class WithEstimates(Analysable):
    def _estimates(self, report: dict[str, Any]) -> Estimates:
        """The rows of `coefficients_`."""
        raise NotImplementedError

    def _row_names(self, report: dict[str, Any]) -> dict[str, Any]:
        """The columns that name them: `term`, after `class` if there are several equations."""
        raise NotImplementedError

    def _link(self) -> str:
        raise NotImplementedError

    def _means(self, predictors: Floats) -> Floats:
        """The inverse of the link, on a matrix."""
        raise NotImplementedError

    def _mean_limits(self, limits: Floats) -> Floats:
        """From rows of limits on the scale of the link."""
        if self._link() not in ("inverse", "1/mu^2", "sqrt"):
            return self._means(limits)
        # These links reach no mean below zero, and the first two fall as the mean rises.
        return np.sort(self._means(np.maximum(limits, 0.0)), axis=1)

    @on_snapshot
    def confint(
        self,
        X: Data = None,
        y: Vector = None,
        level: float = 0.95,
        method: Literal["wald", "profile"] = "wald",
        ratios: bool = False,
        *,
        sample_weight: Vector = None,
    ) -> Table:
        """Confidence limits for the coefficients.

        Parameters
        ----------
        X, y : optional
            As they were given to `fit`. Only a profile needs them.
        level : float, default 0.95
            The share of cases that the limits should cover.
        method : {"wald", "profile"}, default "wald"
            Wald's limits are the estimate give or take some standard errors. Those from the profile
            of the likelihood, which R's `confint` gives for a `glm`, are better where events are
            few. They need the classical covariance. For least squares the two are the same.
        ratios : bool, default False
            Whether to give exponentials: odds ratios under a logit link, or ratios of means under a
            log link or for a target of `log(y)`.
        sample_weight : vector, optional
            As it was given to `fit`.

        Returns
        -------
        Table
            `term`, `estimate`, `lower` and `upper`; with over two classes, `class` too.
        """
        if np.isscalar(X):
            raise TypeError(f"confint takes the training rows first: write level={X!r}")
        level = p.checked("level", level, p.LEVEL)
        method = p.checked("method", method, p.one_of("wald", "profile"))
        if p.checked("ratios", ratios, p.BOOLEAN) and not self._has_ratios():
            raise ValueError(f"under the {self._link()} link, no coefficient stands for a ratio")
        self._complete()
        _core.linear_check_tests(self._model)
        report = self._report()
        estimates = self._estimates(report)
        limits = estimates.limits(level)
        is_exact = self._kind == "Linear" and report["covariance"] == "classical"
        if method == "profile" and not is_exact:
            if X is None:
                raise ValueError('method="profile" needs the training rows again: give X and y')
            cutoff = float(t_quantile(level, np.inf))
            limits = np.array(self._examine(_core.profile_limits, X, y, sample_weight, cutoff)).T
        with np.errstate(over="ignore"):
            numbers = (np.exp if ratios else np.asarray)([estimates.values, *limits])
        return Table(
            self._row_names(report)
            | dict(zip(("estimate", "lower", "upper"), numbers, strict=True))
        )

    def _has_ratios(self) -> bool:
        formula = self._facts()["formula"]
        left = (formula and _core.Formula(formula).response) or ""
        return self._link() in RATIOS or (self._link() == "identity" and left.startswith("log("))

    @on_snapshot
    def contrast(
        self, *hypotheses: str | Sequence[str], level: float = 0.95, joint: bool = False
    ) -> Table:
        """Tests linear hypotheses about the coefficients, as `linearHypothesis` in R's car does.

        Parameters
        ----------
        *hypotheses : str
            Such as "a - b" or "(a + b) / 2 = 1", in the names of `coefficients_`. With no "=", the
            sum is tested against zero. With over two classes, a name is "class:term".
        level : float, default 0.95
            The share of cases that the limits should cover.
        joint : bool, default False
            Whether to give one test that they all hold.

        Returns
        -------
        Table
            For each `contrast`, the left side less the right with the columns of
            `LinearRegression.coefficients_`, and `df`. The p-values are not adjusted for their
            number. A joint test has one row, with the columns of the tests in `drop1`.
        """
        level = p.checked("level", level, p.LEVEL)
        listed = (one if isinstance(one, list | tuple) else [one] for one in hypotheses)
        texts: list[Any] = [text for some in listed for text in some]
        if not texts:
            raise TypeError("contrast needs a hypothesis, such as 'a - b'")
        self._complete()
        parts = self._row_names(self._report()).values()
        names = [":".join(map(str, row)) for row in zip(*parts, strict=True)]
        forms = np.array([parse_hypothesis(text, names) for text in texts])
        weights, constants = forms[:, :-1], forms[:, -1]
        if p.checked("joint", joint, p.BOOLEAN):
            if np.linalg.matrix_rank(weights / abs(weights).max(axis=1)[:, None]) < len(weights):
                raise ValueError("one of the hypotheses follows from the others: leave it out")
            test = _core.test_contrasts(self._model, weights, (-constants).tolist())
            return Table(test_columns([test]))
        found = Estimates.of(_core.contrasts(self._model, weights))
        found = found._replace(values=found.values + constants)
        return Table({"contrast": texts} | found.columns(level) | {"df": found.df})

    @on_snapshot
    def marginal_means(self, X: Data, column: str | int, level: float = 0.95) -> Table:
        """The mean at each level of a column with the others held equal, as R's emmeans gives it.

        The levels of the other factors count equally, as do the two values of a column that has no
        more. Other numbers are at their means. Averages are taken on the scale of the link.

        Parameters
        ----------
        X : table
            The rows whose levels and means are used: usually the training rows.
        column : str or int
            A categorical column's name or position.
        level : float, default 0.95
            The share of cases that the limits should cover.

        Returns
        -------
        Table
            Each `level`, with its `estimate`, `std_error`, `df`, `conf_low` and `conf_high` on the
            scale of the link. Under any link but the identity, `mean`, `mean_low` and `mean_high`
            are those on the target's. A level is NaN if some cell of it had no training rows.
        """
        level = p.checked("level", level, p.LEVEL)
        schema = self._schema
        if not (column in schema.names or (p.is_integer(column) and column in range(schema.width))):
            raise ValueError(f"column is {column!r}, which the model does not have")
        position = schema.names.index(column) if isinstance(column, str) else int(column)
        self._complete()
        with self._job("Averaging") as job:
            rows = _core.marginal_means(self._model, self._matrix(X), position, job.handle)
        described = schema.columns[position]
        values = [row["value"] for row in rows]
        if described["levels"]:
            values = [described["levels"][int(code)] for code in values]
        elif described["kind"] == "boolean":
            values = [bool(value) for value in values]
        found = Estimates.of([row["estimate"] for row in rows])
        limits = found.limits(level)
        columns = {"level": values, "estimate": found.values, "std_error": found.std_errors}
        columns |= {"df": found.df, "conf_low": limits[0], "conf_high": limits[1]}
        if self._link() != "identity":
            low, high = self._mean_limits(limits.T).T
            means = self._means(found.values[:, None])[:, 0]
            columns |= {"mean": means, "mean_low": low, "mean_high": high}
        return Table(columns)
