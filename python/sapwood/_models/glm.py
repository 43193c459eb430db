"""Generalised linear models, with R's summary."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Regressor, on_snapshot
from .._reports.report import Report, count
from .._reports.table import Table, format_cell
from .._types import Data, Floats
from .linear_model import SHARED_RULES, LinearModel, information_criteria, wald_columns

_TITLES = {
    "poisson": "Poisson regression (log link)",
    "quasipoisson": "Quasi-Poisson regression (log link)",
    "gamma": "Gamma regression (log link)",
    "binomial": "Binomial regression (logit link)",
}
_FREE_DISPERSION = ("quasipoisson", "gamma")


@dataclass(kw_only=True, eq=False, repr=False)
class GeneralizedLinearRegression(LinearModel, Regressor):
    """A model of counts, positive amounts or proportions, as R's `glm` fits it.

    `predict` gives the mean, and coefficients are on the scale of the link. For counts over unequal
    exposures, put `offset(log(exposure))` in the formula; or fit the rate, with the exposure as
    `sample_weight`, which gives the same estimates and standard errors. Terms are made as in
    `LinearRegression`.

    Parameters
    ----------
    family : {"poisson", "quasipoisson", "gamma", "binomial"}, default "poisson"
        The first two model counts or rates, with a log link; the second estimates how far their
        variance exceeds their mean. "gamma" models amounts above zero, with a log link. "binomial"
        models proportions, with a logit link and the numbers of trials as `sample_weight`.
    formula, fit_intercept, l1, l2, standardize, covariance, cv, l1_rule, random_state
    max_iter, tol, missing, n_jobs, progress, categorical_features

    Examples
    --------
    >>> X = {"ward": ["day"] * 4 + ["night"] * 4}
    >>> model = sw.GeneralizedLinearRegression().fit(X, [2, 3, 1, 2, 5, 7, 6, 6])
    >>> model.coefficients_.select("term", "estimate", "std_error", "ratio")
    term         estimate  std_error  ratio
    (Intercept)    0.6931     0.3536      2
    wardnight       1.099     0.4082      3
    """

    family: Literal["poisson", "quasipoisson", "gamma", "binomial"] = "poisson"
    max_iter: int = 1000
    tol: float | None = None

    _kind = "Glm"
    _rules: ClassVar = SHARED_RULES | {
        "family": (p.one_of(*_TITLES),),
        "max_iter": (p.integer(1),),
        "tol": (p.LEVEL, p.NONE),
    }

    @property
    def coef_(self) -> Floats:
        """The coefficient of each term but the intercept."""
        return self._slopes_and_intercept()[0]

    @property
    def intercept_(self) -> float:
        """The intercept, or zero if there is none."""
        return self._slopes_and_intercept()[1]

    @property
    def n_iter_(self) -> int:
        """The optimiser's steps."""
        return int(self._report()["outcome"]["n_iterations"])

    @property
    def separated_(self) -> bool:
        """Whether no finite estimate exists, as when all the counts of a level are zero."""
        return self._report()["outcome"]["separated_by"] is not None

    @property
    def coefficients_(self) -> Table:
        """A row for each `term`, with the columns of `LinearRegression.coefficients_`.

        Tests are by z, or by t where the dispersion is estimated or errors are clustered. The
        exponential of the estimate is `ratio`, or for the binomial family `odds_ratio`.
        """
        report = self._report()
        df = report["test_df"] or np.nan
        columns = wald_columns(report["estimates"], report["std_errors"], report["aliased"], df)
        ratio = "odds_ratio" if report["family"] == "binomial" else "ratio"
        with np.errstate(over="ignore"):
            return Table({"term": report["terms"]} | columns | {ratio: np.exp(columns["estimate"])})

    @property
    def statistics_(self) -> dict[str, float]:
        """The measures of fit, with NaN for any that is undefined.

        They are `deviance`, `null_deviance`, `residual_df`, `n_parameters`, `dispersion` (1, or
        Pearson's estimate), `log_likelihood`, `aic` and `bic`. The quasi-Poisson family has no
        likelihood, nor do counts that are not whole.
        """
        report = self._report()
        outcome = report["outcome"]
        is_free = report["family"] in _FREE_DISPERSION
        n_parameters = outcome["n_parameters"] + is_free
        return {
            "deviance": outcome["deviance"],
            "null_deviance": outcome["null_deviance"],
            "residual_df": report["residual_df"],
            "n_parameters": outcome["n_parameters"],
            "dispersion": report["pearson_dispersion"] if is_free else 1.0,
        } | information_criteria(report["log_likelihood"], n_parameters, report["n_rows"])

    @on_snapshot
    def predict_interval(
        self, X: Data, level: float = 0.95, kind: Literal["confidence"] = "confidence"
    ) -> Floats:
        """Confidence limits for the mean at each row, found on the scale of the link.

        Parameters
        ----------
        X
        level : float, default 0.95
            The share of cases that the limits should cover.
        kind : {"confidence"}, default "confidence"
            The limits are for the mean, and are narrower than the spread of new targets.

        Returns
        -------
        ndarray of shape (rows, 2)
            Lower and upper limits; NaN for a level that had no training rows.
        """
        from scipy import special

        p.checked("kind", kind, p.one_of("confidence"))
        inverse = special.expit if self._facts()["family"] == "binomial" else np.exp
        with np.errstate(over="ignore"):
            limits: Floats = inverse(self._link_limits(X, level)[:, 0])
        return limits

    @on_snapshot
    def summary(self) -> Report:
        """The coefficients with their ratios, the reference levels, the deviance, AIC and BIC.

        A long table has its middle left out: `summary().in_full()` shows it all.
        """
        report, fit = self._report(), self.statistics_
        lines = [
            f"Null deviance: {fit['null_deviance']:.2f}",
            f"Residual deviance: {fit['deviance']:.2f}",
        ]
        if report["solution"] == "unique":
            lines[-1] += f" on {fit['residual_df']} degrees of freedom"
        if not np.isnan(fit["aic"]):
            lines.append(f"AIC: {fit['aic']:.2f}; BIC: {fit['bic']:.2f}")
        if report["test_df"] is not None:
            lines.append(_dispersion_note(report))
        heading = self._heading(_TITLES[report["family"]], count(report["n_rows"], "row"))
        return self._summary(heading, self.coefficients_, lines)

    def _troubles(self) -> list[tuple[type[Warning], str]]:
        if _core.linear_facts(self._model)["is_settled"]:
            return []
        report = self._report()
        limit = "0 or 1" if report["family"] == "binomial" else "0"
        separation = f"Rows in which y is {limit} are set apart from the others by {{terms}}"
        return self._outcome_troubles(report["outcome"], separation)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


def _dispersion_note(report: dict[str, Any]) -> str:
    from scipy import special

    dispersion, df = report["pearson_dispersion"], report["residual_df"]
    if report["family"] in _FREE_DISPERSION:
        return f"Dispersion: {format_cell(dispersion)}"
    # Both more than chance, and enough to change the errors by a tenth.
    is_excessive = dispersion > 1.2 and special.chdtrc(df, dispersion * df) < 0.01
    if not is_excessive or report["covariance"] != "classical":
        return ""
    cure = 'family="quasipoisson" or ' * (report["family"] == "poisson") + 'covariance="HC3"'
    return (
        f"The residuals vary {dispersion:.3g} times as much as this family allows, so these "
        f"standard errors are too small: use {cure}."
    )
