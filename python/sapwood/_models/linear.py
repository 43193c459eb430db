"""Least squares, with R's summary."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Regressor, on_snapshot
from .._reports.report import Report
from .._reports.table import Table, format_cell, format_p_value
from .._types import Data, Floats
from . import linear_notes
from .linear_model import SHARED_RULES, LinearModel
from .linear_warnings import ConvergenceWarning
from .wald import information_criteria, t_quantile


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegression(LinearModel, Regressor):
    """Least squares, as R's `lm` fits it; with penalties, ridge, the lasso and the elastic net.

    A categorical column has a term for each level but the first. A declared level or a cell of an
    interaction with no training rows gets the average effect, a warning and no interval. With more
    terms than rows and no penalty, the solution is that of least norm in standard units, and has no
    standard errors.

    The objective is half the residual sum of squares, plus `l2 / 2` times the squared coefficients,
    plus `l1` times their absolute values. So `l2` is the `alpha` of scikit-learn's `Ridge`.

    Parameters
    ----------
    formula, fit_intercept, l1, l2, l1_ratio, penalty_factor, standardize
    covariance, cv, l1_rule, random_state
    missing, n_jobs, progress, categorical_features

    Examples
    --------
    >>> X = {"dose": [1, 2, 3, 4, 5, 6], "site": ["a", "b", "a", "b", "a", "b"]}
    >>> model = sw.LinearRegression().fit(X, [2.1, 5.2, 5.9, 8.8, 10.1, 13.0])
    >>> model.coefficients_.select("term", "estimate", "std_error")
    term         estimate  std_error
    (Intercept)    0.1083     0.1699
    dose            1.975    0.04488
    siteb          0.9917     0.1533
    """

    _kind = "Linear"
    _rules: ClassVar = SHARED_RULES

    @property
    def coef_(self) -> Floats:
        """The coefficient of each term but the intercept."""
        return self._slopes_and_intercept()[0]

    @property
    def intercept_(self) -> float:
        """The intercept, or zero if there is none."""
        return self._slopes_and_intercept()[1]

    @property
    def coefficients_(self) -> Table:
        """A row for each `term`, under R's name for it.

        The columns are `estimate`, `std_error`, the t test's `statistic` and `p_value`, and the 95%
        limits `conf_low` and `conf_high`. Where few rows or groups decide some robust error, `df`
        has each test's own degrees of freedom.
        """
        return self._coefficient_table()

    @property
    def statistics_(self) -> dict[str, float]:
        """The measures of fit, with NaN for any that is undefined.

        They are `sigma`, `r_squared` and `adj_r_squared` (with no intercept, about zero, as in R);
        `f_statistic`, `model_df`, `residual_df` and `f_p_value` (Wald's test, if the covariance is
        not classical); and `deviance`, `log_likelihood`, `aic` and `bic`.
        """
        from scipy import special

        report = self._report()
        names = ("sigma", "r_squared", "adj_r_squared", "f_statistic", "model_df", "residual_df")
        p_value = float(special.fdtrc(report["model_df"], report["f_df"], report["f_statistic"]))
        # Sigma counts as a parameter.
        n_parameters = len(report["terms"]) - len(report["aliased"]) + 1
        return (
            {name: report[name] for name in names}
            | {"f_p_value": p_value, "deviance": report["deviance"]}
            | information_criteria(report["log_likelihood"], n_parameters, report["n_rows"])
        )

    @on_snapshot
    def predict_interval(
        self, X: Data, level: float = 0.95, kind: Literal["prediction", "confidence"] = "prediction"
    ) -> Floats:
        """Limits for a new target, or for the mean, at each row.

        Parameters
        ----------
        X
        level : float, default 0.95
            The share of cases that the limits should cover.
        kind : {"prediction", "confidence"}, default "prediction"
            For a new target of weight 1, or for the mean. The first takes the residuals to be
            normal with one variance, whatever `covariance` is.

        Returns
        -------
        ndarray of shape (rows, 2)
            Lower and upper limits; NaN for a level that had no training rows.
        """
        if p.checked("kind", kind, p.one_of("prediction", "confidence")) == "confidence":
            return self._link_limits(X, level)[:, 0]
        level = p.checked("level", level, p.LEVEL)
        centres, errors, _ = self._apply(_core.linear_errors, X).T
        report = self._report()
        margins = np.hypot(errors, report["sigma"]) * t_quantile(level, report["residual_df"])
        return np.column_stack([centres - margins, centres + margins])

    @on_snapshot
    def summary(self) -> Report:
        """The coefficients, the reference levels, sigma, R², the F test, AIC and BIC.

        A long table has its middle left out: `summary().in_full()` shows it all.
        """
        report, statistics = self._report(), self.statistics_
        fit = {name: format_cell(value) for name, value in statistics.items()}
        label = "R²" if report["has_intercept"] else "Uncentred R² (about zero, with no intercept)"
        lines = [f"{label}: {fit['r_squared']}"]
        if report["test_df"] is not None:
            lines = [
                f"Residual standard error (sigma): {fit['sigma']} on {fit['residual_df']} degrees "
                "of freedom",
                f"{lines[0]}; adjusted R²: {fit['adj_r_squared']}",
            ]
        if not np.isnan(statistics["f_statistic"]):
            lines.append(
                f"F statistic: {fit['f_statistic']} on {fit['model_df']} and "
                f"{format_cell(report['f_df'])} degrees of freedom; "
                f"p-value: {format_p_value(statistics['f_p_value'])}"
            )
        if not np.isnan(statistics["aic"]):
            lines.append(f"AIC: {statistics['aic']:.2f}; BIC: {statistics['bic']:.2f}")
        heading = self._heading("Linear regression", linear_notes.sizes(report))
        return self._summary(heading, self.coefficients_, lines)

    def _link(self) -> str:
        return "identity"

    def _deviance_names(self) -> tuple[str, str]:
        return "sum_of_squares", "rss"

    def _troubles(self) -> list[tuple[type[Warning], str]]:
        if _core.linear_facts(self._model)["is_settled"]:
            return []
        return [(ConvergenceWarning, "The fit did not converge: raise l1 or l2.")]
