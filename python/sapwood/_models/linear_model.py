"""What linear, logistic and generalised linear regression share."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._base.estimator import on_snapshot
from .._base.formula import FORMULA, WithFormula
from .._reports.report import Report, count, listing
from .._reports.table import MAX_ROWS_SHOWN, Table, without_blanks
from .._splitters import row_pairs
from .._types import Data, Floats, Seed, Vector
from .analysis import Analysable


class SeparationWarning(UserWarning):
    """No finite estimate exists, as when a term separates the classes.

    Coefficients are then arbitrary, and predictions may be extreme away from the training rows. A
    penalty cures both.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=sw.SeparationWarning):
    ...     model = sw.LogisticRegression().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> model.separated_
    True
    """


class ConvergenceWarning(UserWarning):
    """The optimiser stopped short of the optimum.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = sw.LogisticRegression(max_iter=1).fit(*sw.datasets.load_mnist_27())
    >>> caught[0].category is sw.ConvergenceWarning
    True
    """


@dataclass
class _GivenFolds:
    pairs: list[tuple[list[int], list[int]]]


SHARED_RULES: dict[str, p.Rule] = {
    "formula": FORMULA,
    "fit_intercept": (p.BOOLEAN,),
    "l1": (
        p.Form("a number of at least 0", p.real(0).accepts, float, tag="fixed"),
        p.one_of("cv", "path"),
    ),
    "l2": (p.real(0),),
    "standardize": (p.BOOLEAN,),
    "covariance": (p.one_of("classical", "HC1", "HC3", "cluster"),),
    "cv": (
        p.integer(2, tag="count"),
        p.Form(
            "row pairs", lambda cv: isinstance(cv, _GivenFolds), lambda cv: cv.pairs, tag="given"
        ),
        # Only `l1="cv"` makes folds of these. A model that was given some loads with None.
        p.Form("a splitter", lambda cv: cv is None or _lists_folds(cv), lambda cv: None),
    ),
    "l1_rule": (p.one_of("one_se", "min"),),
    "random_state": p.RANDOM_STATE,
    "missing": p.MISSING,
}

_COVARIANCES = {
    "HC1": "Standard errors are robust to unequal variances (HC1).",
    "HC3": "Standard errors are robust to unequal variances (HC3).",
    "cluster": "Standard errors are clustered by group; tests have {df:.0f} degrees of freedom.",
}


def _lists_folds(cv: Any) -> bool:
    return not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__"))


def t_quantile(level: float, df: float) -> float:
    """The half-width of an interval, in standard errors. Infinite `df` is the normal."""
    from scipy import special

    tail = (1 + level) / 2
    return float(special.ndtri(tail) if df == np.inf else special.stdtrit(df, tail))


def wald_columns(estimates: Any, std_errors: Any, aliased: Any, df: float) -> dict[str, Floats]:
    """Estimates with their tests and 95% limits, by Student's t; infinite `df` is the normal."""
    from scipy import special

    estimates, std_errors = np.array(estimates), np.array(std_errors)
    estimates[..., aliased] = np.nan
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = estimates / std_errors
    tail = special.ndtr(-abs(statistics)) if df == np.inf else special.stdtr(df, -abs(statistics))
    margin = std_errors * t_quantile(0.95, df)
    columns = {
        "estimate": estimates,
        "std_error": std_errors,
        "statistic": statistics,
        "p_value": 2 * tail,
        "conf_low": estimates - margin,
        "conf_high": estimates + margin,
    }
    return {name: values.ravel() for name, values in columns.items()}


def information_criteria(log_likelihood: float, n_parameters: int, n_rows: int) -> dict[str, float]:
    """As R's `logLik`, `AIC` and `BIC`."""
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * n_parameters - 2 * log_likelihood,
        "bic": float(np.log(n_rows)) * n_parameters - 2 * log_likelihood,
    }


@dataclass(kw_only=True, eq=False, repr=False)
class LinearModel(WithFormula, Analysable):
    fit_intercept: bool = True
    l1: float | Literal["cv", "path"] = 0.0
    l2: float = 0.0
    standardize: bool = False
    covariance: Literal["classical", "HC1", "HC3", "cluster"] = "classical"
    cv: Any = 10
    l1_rule: Literal["one_se", "min"] = "one_se"
    random_state: Seed = None
    missing: Literal["error", "impute"] = "error"

    def fit(
        self, X: Data, y: Vector = None, sample_weight: Vector = None, groups: Vector = None
    ) -> Self:
        """Learns from a table and its target. If that fails, an earlier fit stays whole.

        Parameters
        ----------
        X, y, sample_weight
        groups : vector, optional
            The group of each row, such as its patient or school: the clusters of
            `covariance="cluster"`, which the folds of `l1="cv"` keep whole too.

        Returns
        -------
        self

        Warns
        -----
        SeparationWarning
            If no finite estimate exists.
        ConvergenceWarning
            If the optimiser stops short.
        """
        if not (self._cross_validates() and _lists_folds(self.cv)):
            return self._fit(X, y, sample_weight, groups)
        X = _input.as_table(X)
        pairs = row_pairs(
            self.cv, X, self._target_from(X, y), groups, random_state=self.random_state
        )
        folds = _GivenFolds([(train.tolist(), test.tolist()) for train, test in pairs])
        fitted = self._snapshot().set_params(cv=folds)._fit(X, y, sample_weight, groups)
        return self._adopt(fitted._model, fitted._fitted.note)

    @property
    def aliased_(self) -> list[str]:
        """The terms that earlier ones determine: those of which they leave less than 1e-7, as in R.

        Such a term is zero in `coef_` and NaN in `coefficients_`.
        """
        report = self._report()
        return [report["terms"][term] for term in report["aliased"]]

    @property
    def covariance_(self) -> Floats:
        """The covariance of the estimates, in the order of `coefficients_`: R's `vcov`.

        Aliased terms have NaN. With `multi_class="ovr"` there is one matrix for each class. A fit
        with no standard errors has no such attribute.
        """
        model = self._model
        try:
            matrices = _core.linear_covariances(model)
        except ValueError as error:
            raise AttributeError(f"there is no covariance_: {error}") from None
        return matrices[0] if len(matrices) == 1 else np.stack(matrices)

    @property
    def l1_(self) -> float:
        """The lasso penalty that was given or chosen: glmnet's `lambda` times the total weight."""
        return float(self._facts()["l1"])

    @property
    def path_(self) -> Table:
        """With `l1="cv"` or `"path"`, a row for each penalty, from the largest down.

        The columns are `l1`, `n_nonzero` (terms, without the intercept) and `deviance_ratio` (the
        share that is explained). With `"cv"`, `cv_error` is the mean deviance of held-out rows,
        which for least squares is the mean squared error, and `cv_std_error` its standard error.
        """
        steps = self._steps()
        names = [name for name, value in steps[0].items() if value is not None]
        return Table({name: [step[name] for step in steps] for name in names})

    @property
    @on_snapshot
    def path_coef_(self) -> Floats:
        """What `coef_` is at each row of `path_`."""
        first = int(self._facts()["has_intercept"])
        steps = range(len(self._steps()))
        all_steps = np.stack(
            [_core.linear_coefficients(self._model, step)[first:].T for step in steps]
        )
        return all_steps if self._is_classifier() else all_steps[:, 0]

    def _steps(self) -> list[dict[str, Any]]:
        steps: list[dict[str, Any]] | None = self._facts()["path"]
        if steps is None:
            raise AttributeError('only a fit with l1="cv" or l1="path" has a path')
        return steps

    def _cross_validates(self) -> bool:
        return isinstance(self.l1, str) and self.l1 == "cv"

    def _text_use(self) -> Literal["levels", "many_levels"]:
        # A penalty shrinks rare levels.
        return "many_levels" if self.l1 or self.l2 else "levels"

    def _uses_missing(self) -> bool:
        return self.missing == "impute"

    def _core_params(self) -> dict[str, Any]:
        if self.random_state is None and not self._cross_validates():
            # Only the folds are random. With none, equal data should give an equal file.
            seeded = self._snapshot().set_params(random_state=0)
            return seeded._core_params() | {"random_state": None}
        return super()._core_params()

    def _facts(self) -> dict[str, Any]:
        """The parameters that it was fitted with, and what is quick to know of the fit."""
        model = self._model
        return model.describe()[1] | _core.linear_facts(model)

    @on_snapshot
    def _report(self) -> dict[str, Any]:
        return self._facts() | _core.linear_report(self._model)

    def _slopes_and_intercept(self) -> tuple[Floats, float]:
        """Of a regression."""
        model = self._model
        values = _core.linear_coefficients(model, None)[:, 0]
        has_intercept = _core.linear_facts(model)["has_intercept"]
        return (values[1:], float(values[0])) if has_intercept else (values, 0.0)

    @on_snapshot
    def _link_limits(self, X: Data, level: float) -> Floats:
        """Confidence limits on the scale of the link, by row, output and side."""
        level = p.checked("level", level, p.LEVEL)
        pairs = self._apply(_core.linear_errors, X)
        centres, errors = pairs[:, 0::2, None], pairs[:, 1::2, None]
        limits: Floats = centres + errors * t_quantile(level, self._facts()["test_df"]) * np.array(
            [-1, 1]
        )
        return limits

    def _outcome_troubles(
        self, outcome: dict[str, Any], separation: str
    ) -> list[tuple[type[Warning], str]]:
        """`separation` says what some `{terms}` do, if no finite estimate exists."""
        if outcome["separated_by"] is not None:
            labels = _core.linear_labels(self._model)[0]
            terms = listing([labels[term] for term in outcome["separated_by"]], 5)
            message = (
                f"{separation.replace('{terms}', terms)}: no finite estimate exists. Predictions "
                "fit the training rows but may be extreme on others, and coefficients are "
                "arbitrary and have no standard errors or p-values. Set l2 above 0 for finite ones."
            )
            return [(SeparationWarning, message)]
        if outcome["converged"]:
            return []
        steps = count(outcome["n_iterations"], "iteration")
        cure = "raise l1 or l2" if self._facts()["l1"] else "raise max_iter, tol or l2"
        return [(ConvergenceWarning, f"The fit did not converge in {steps}: {cure}.")]

    def _summary(self, heading: str, table: Table, ending: list[str]) -> Report:
        """`table` has the rows of `coefficients_`."""
        report = self._report()
        if report["formula"] is not None:
            heading += f"\nFormula: {report['formula']}"
        labels, references = _core.linear_labels(self._model)
        columns = {name: table[name] for name in table}
        shown = without_blanks(Table(columns | {"term": labels * (len(table) // len(labels))}))
        notes = []
        if report["l1"] > 0:
            is_zero = table["estimate"] == 0
            shown = shown[~is_zero]
            notes.append(
                f"Not shown, since the lasso set them to zero: {count(is_zero.sum(), 'term')}"
            )
        if len(shown) > MAX_ROWS_SHOWN:
            notes.append("summary().in_full() shows every row of the table.")
        if references:
            notes.append(f"Reference levels: {'; '.join(references)}")
        if report["aliased"]:
            aliased = listing([labels[term] for term in report["aliased"]])
            notes.append(f"Aliased (determined by earlier terms, so not estimated): {aliased}")
        troubles = [message for _, message in self._troubles()]
        closing = [*ending, self._inference_note(report)]
        return Report.of(
            heading, *troubles, shown, "\n".join(notes), "\n".join(filter(None, closing))
        )

    def _inference_note(self, report: dict[str, Any]) -> str:
        """Which standard errors there are, or why there are none."""
        if report["test_df"] is not None:
            return _COVARIANCES.get(report["covariance"], "").format(df=report["test_df"])
        if report["solution"] == "penalised":
            given = [f"{name}={report[name]:g}" for name in ("l1", "l2") if report[name] > 0]
            given += ["per standard deviation"] * report["standardize"]
            note = (
                f"A penalised fit ({', '.join(given) or 'l1=0'}) has no standard errors or tests."
            )
            if report["path"] and report["path"][0]["cv_error"] is not None:
                rule = "the largest within one standard error of" * (report["l1_rule"] == "one_se")
                note += f"\nCross-validation chose l1: {rule or 'the one with'} the least error."
            return note
        if report["solution"] != "unique":
            cause = (
                "more terms than rows" if report["solution"] == "least_norm" else "so many terms"
            )
            return (
                f"With {cause}, this is the solution of least norm in standard units. "
                "It has no standard errors or tests."
            )
        if report["n_rows"] <= len(report["terms"]) - len(report["aliased"]):
            return "A fit with as many terms as rows has no standard errors or tests."
        return ""
