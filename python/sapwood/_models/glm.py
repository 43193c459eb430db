"""Generalised linear models, with R's summary."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, get_args

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Regressor, on_snapshot
from .._reports.report import Report
from .._reports.table import Table, format_cell
from .._types import Data, Floats
from . import linear_notes
from .linear_model import SHARED_RULES, LinearModel
from .linear_warnings import DispersionWarning
from .wald import information_criteria

Family = Literal[
    "quasipoisson", "poisson", "negative_binomial", "gamma", "tweedie", "binomial", "quasibinomial"
]
Link = Literal[
    "log", "identity", "sqrt", "inverse", "1/mu^2", "logit", "probit", "cloglog", "cauchit"
]
_COLUMN = (p.Form("a column's name", lambda name: isinstance(name, str)), p.integer(0), p.NONE)


@dataclass(kw_only=True, eq=False, repr=False)
class GeneralizedLinearRegression(LinearModel, Regressor):
    """A model of counts, amounts or proportions, as R's `glm` fits it.

    `predict` gives the mean, and coefficients are on the scale of the link. Terms are made as in
    `LinearRegression`.

    Parameters
    ----------
    family : str, default "quasipoisson"
        For counts or rates: "quasipoisson", which estimates how far their variance exceeds their
        mean; "poisson", which takes the two to be equal; and "negative_binomial". For amounts:
        "gamma", and "tweedie", which takes zeros too. For proportions, with the numbers of trials
        as `sample_weight` or from `cbind` in the formula: "binomial" and "quasibinomial".
    link : str, optional
        By R's name: "log", "identity", "sqrt", "inverse" or "1/mu^2"; for proportions, "logit",
        "probit", "cloglog", "cauchit", "log" or "identity". By default "log", or for proportions
        "logit".
    power : float, default 1.5
        The Tweedie family's variance is a multiple of the mean to this power: 0, or at least 1.
        Between 1 and 2 it suits sums of claims, 0 is the normal, and 3 the inverse Gaussian.
    offset, exposure : str or int, optional
        The column of `X` that is added on the scale of the link, or whose logarithm is, such as the
        years over which claims were counted. It is no predictor.
    formula, fit_intercept, l1, l2, l1_ratio, penalty_factor, standardize
    covariance, cv, l1_rule, random_state
    max_iter, tol, missing, n_jobs, progress, categorical_features

    Examples
    --------
    >>> X = {"ward": ["day"] * 4 + ["night"] * 4}
    >>> model = sw.GeneralizedLinearRegression().fit(X, [2, 3, 1, 2, 5, 7, 6, 6])
    >>> model.coefficients_.select("term", "estimate", "std_error", "ratio")
    term         estimate  std_error  ratio
    (Intercept)    0.6931     0.1667      2
    wardnight       1.099     0.1925      3
    """

    family: Family = "quasipoisson"
    link: Link | None = None
    power: float = 1.5
    offset: str | int | None = None
    exposure: str | int | None = None
    max_iter: int = 1000
    tol: float | None = None

    _kind = "Glm"
    _rules: ClassVar = SHARED_RULES | {
        "family": (p.one_of(*get_args(Family)),),
        "link": (p.one_of(*get_args(Link)), p.NONE),
        "power": (p.real(0),),
        "offset": _COLUMN,
        "exposure": _COLUMN,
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
    def theta_(self) -> float:
        """The negative binomial's variance is `mean + mean ** 2 / theta`.

        It is infinite if the counts vary no more than Poisson ones.
        """
        theta: float | None = self._report()["theta"]
        if theta is None:
            raise AttributeError('only a fit with family="negative_binomial" has theta_')
        return theta

    @property
    def separated_(self) -> bool:
        """Whether no finite estimate exists, as when all the counts of a level are zero."""
        return self._report()["outcome"]["separated_by"] is not None

    @property
    def coefficients_(self) -> Table:
        """A row for each `term`, with the columns of `LinearRegression.coefficients_`.

        Tests are by z, or by t where the dispersion is estimated or errors are clustered. The
        exponential of the estimate is `ratio` under a log or cloglog link, and `odds_ratio` under a
        logit link.
        """
        return self._coefficient_table()

    @property
    def statistics_(self) -> dict[str, float]:
        """The measures of fit, with NaN for any that is undefined.

        They are `deviance`, `null_deviance`, `residual_df`, `n_parameters`, `dispersion` (1, or
        Pearson's estimate), `log_likelihood`, `aic` and `bic`. The quasi and Tweedie families have
        no likelihood, nor do Poisson counts that are not whole.
        """
        report = self._report()
        outcome = report["outcome"]
        is_free = report["has_free_dispersion"]
        n_parameters = outcome["n_parameters"] + (is_free or report["theta"] is not None)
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
        p.checked("kind", kind, p.one_of("confidence"))
        return self._mean_limits(self._link_limits(X, level)[:, 0])

    @on_snapshot
    def summary(self) -> Report:
        """The coefficients with their ratios, the reference levels, the deviance, AIC and BIC.

        A long table has its middle left out: `summary().in_full()` shows it all.
        """
        report = self._report()
        lines = linear_notes.deviances(report, self.statistics_)
        if report["theta"] is not None:
            lines.append(_theta_note(report["theta"], report["theta_std_error"]))
        elif report["has_free_dispersion"] and report["test_df"] is not None:
            lines.append(f"Dispersion: {format_cell(report['pearson_dispersion'])}")
        name = report["family"].replace("_", " ").capitalize()
        name = name.replace("Quasip", "Quasi-P").replace("Quasib", "Quasi-b")
        power = f"power {report['power']:g}, " * (report["family"] == "tweedie")
        title = f"{name} regression ({power}{report['link']} link)"
        heading = self._heading(title, linear_notes.sizes(report))
        for role in ("offset", "exposure"):
            if (column := report[role]) is not None:
                column = column if isinstance(column, str) else self._schema.names[column]
                heading += f"\n{role.capitalize()}: {column}"
        return self._summary(heading, self.coefficients_, lines)

    def _link(self) -> str:
        return str(self._facts()["link"])

    def _means(self, predictors: Floats) -> Floats:
        return _core.glm_means(self._model, predictors)

    def _troubles(self) -> list[tuple[type[Warning], str]]:
        facts = self._facts()
        has_fixed_variance = facts["family"] in ("poisson", "binomial")
        is_trusted = has_fixed_variance and facts["covariance"] == "classical" and facts["test_df"]
        if facts["is_settled"] and not is_trusted:
            return []
        report = self._report()
        limit = "0 or 1" if report["family"] in ("binomial", "quasibinomial") else "0"
        separation = f"Rows in which y is {limit} are set apart from the others by {{terms}}"
        troubles = self._outcome_troubles(report["outcome"], separation)
        return troubles + (_overdispersion(report) if is_trusted else [])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


def _theta_note(theta: float, std_error: float) -> str:
    if np.isinf(theta):
        return "Theta is infinite: the counts vary no more than Poisson ones."
    return f"Theta: {format_cell(theta)}; its standard error: {format_cell(std_error)}"


def _overdispersion(report: dict[str, Any]) -> list[tuple[type[Warning], str]]:
    from scipy import special

    dispersion, df = report["pearson_dispersion"], report["residual_df"]
    # Both far more than chance, and enough to change the errors by a tenth.
    if not (dispersion > 1.2 and special.chdtrc(df, dispersion * df) < 0.001):
        return []
    message = (
        f"The residuals vary {dispersion:.3g} times as much as this family allows "
        "(overdispersion), so these standard errors are too small: use "
        f'family="quasi{report["family"]}" or covariance="HC3".'
    )
    return [(DispersionWarning, message)]
