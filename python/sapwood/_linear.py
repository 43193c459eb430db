"""Least squares, with R's summary."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from . import _core
from . import _parameters as p
from ._estimator import Regressor, on_snapshot
from ._report import Report, count, listing
from ._table import Table, format_cell, without_blanks
from ._types import Data, Floats


def wald_columns(estimates: Any, std_errors: Any, aliased: Any, df: float) -> dict[str, Floats]:
    """Estimates with their tests and 95% limits, by Student's t; infinite `df` is the normal."""
    from scipy import special

    estimates, std_errors = np.array(estimates), np.array(std_errors)
    estimates[..., aliased] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = estimates / std_errors
    is_normal = df == np.inf
    tail = special.ndtr(-abs(statistics)) if is_normal else special.stdtr(df, -abs(statistics))
    margin = std_errors * (special.ndtri(0.975) if is_normal else special.stdtrit(df, 0.975))
    columns = {
        "estimate": estimates,
        "std_error": std_errors,
        "statistic": statistics,
        "p_value": 2 * tail,
        "conf_low": estimates - margin,
        "conf_high": estimates + margin,
    }
    return {name: values.ravel() for name, values in columns.items()}


def aliasing_note(names: list[str]) -> str:
    return (
        f"Aliased (determined by earlier terms, so not estimated): {listing(names)}"
        if names
        else ""
    )


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegression(Regressor):
    """Least squares, as R's `lm` fits it. `l2` is the ridge penalty; the intercept is free.

    A categorical column has a term for each level but the first. A term that earlier ones determine
    is aliased: it is zero in `coef_` and NaN in `coefficients_`.
    """

    fit_intercept: bool = True
    l2: float = 0.0

    _kind = "Linear"
    _rules: ClassVar = {"fit_intercept": (p.BOOLEAN,), "l2": (p.real(0),)}

    @on_snapshot
    def _report(self) -> dict[str, Any]:
        return _core.linear_report(self._model) | self._model.describe()[1]

    @property
    def coef_(self) -> Floats:
        """The coefficient of each term but the intercept."""
        report = self._report()
        return np.array(report["estimates"][report["fit_intercept"] :])

    @property
    def intercept_(self) -> float:
        """The intercept, or zero if there is none."""
        report = self._report()
        return float(report["estimates"][0]) if report["fit_intercept"] else 0.0

    @property
    def aliased_(self) -> list[str]:
        """The terms that earlier ones determine."""
        report = self._report()
        return [report["terms"][term] for term in report["aliased"]]

    @property
    def coefficients_(self) -> Table:
        """Each term's estimate, standard error, t test and 95% confidence limits."""
        report = self._report()
        tests = wald_columns(
            report["estimates"], report["std_errors"], report["aliased"], report["residual_df"]
        )
        return Table({"term": report["terms"]} | tests)

    @property
    def statistics_(self) -> dict[str, float]:
        """`sigma`, `r_squared`, `adj_r_squared`, and the F test with its degrees of freedom."""
        from scipy import special

        report = self._report()
        names = ("sigma", "r_squared", "adj_r_squared", "f_statistic", "model_df", "residual_df")
        p_value = special.fdtrc(report["model_df"], report["residual_df"], report["f_statistic"])
        return {name: report[name] for name in names} | {"f_p_value": float(p_value)}

    @on_snapshot
    def predict_interval(
        self, X: Data, level: float = 0.95, kind: Literal["prediction", "confidence"] = "prediction"
    ) -> Floats:
        """Lower and upper limits for a new target (of weight 1), or for the mean at each row."""
        from scipy import special

        level = p.checked("level", level, p.LEVEL)
        p.checked("kind", kind, p.one_of("prediction", "confidence"))
        report, (centres, errors) = self._report(), self._apply(_core.linear_errors, X).T
        if kind == "prediction":
            errors = np.hypot(errors, report["sigma"])
        margins = errors * special.stdtrit(report["residual_df"], (1 + level) / 2)
        return np.column_stack([centres - margins, centres + margins])

    @on_snapshot
    def summary(self) -> Report:
        """The coefficients, sigma, R² and the F test."""
        report = self._report()
        fit = {name: format_cell(value) for name, value in self.statistics_.items()}
        if report["l2"] > 0 or report["residual_df"] == 0:
            cause = (
                f"A penalised fit (l2={report['l2']:g})"
                if report["l2"]
                else "A fit with as many terms as rows"
            )
            ending = f"R²: {fit['r_squared']}\n{cause} has no standard errors or tests."
        else:
            ending = (
                f"Residual standard error (sigma): {fit['sigma']} on {fit['residual_df']} degrees "
                "of freedom\n"
                f"R²: {fit['r_squared']}; adjusted R²: {fit['adj_r_squared']}\n"
                f"F statistic: {fit['f_statistic']} on {fit['model_df']} and {fit['residual_df']} "
                f"degrees of freedom; p-value: {fit['f_p_value']}"
            )
        heading = self._heading("Linear regression", count(report["n_rows"], "row"))
        return Report.of(
            heading, without_blanks(self.coefficients_), aliasing_note(self.aliased_), ending
        )
