"""What linear, logistic and generalised linear regression share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._base.estimator import on_snapshot
from .._base.fitted import Fitted
from .._base.formula import FORMULA
from .._reports.report import Report, count, listing
from .._reports.table import MAX_ROWS_SHOWN, Table, without_blanks
from .._splitters import FOLDS
from .._types import Data, Floats, Seed, Vector
from . import linear_notes
from .estimates import RATIOS, WithEstimates
from .linear_warnings import ConvergenceWarning, SeparationWarning
from .wald import Estimates, t_quantile

_BY_NAME = p.Form(
    "a mapping from a term's name to a number of at least 0",
    lambda value: p.BY_LABEL.accepts(value) and all(isinstance(name, str) for name in value),
    p.BY_LABEL.encode,
    dict,
    tag="by_name",
)
SHARED_RULES: dict[str, p.Rule] = {
    "formula": FORMULA,
    "fit_intercept": (p.BOOLEAN,),
    "l1": (
        p.Form("a number of at least 0", p.real(0).accepts, float, tag="fixed"),
        p.one_of("cv", "path"),
    ),
    "l2": (p.real(0), p.one_of("cv", "path")),
    "l1_ratio": (p.real(0, 1), p.NONE),
    "penalty_factor": (p.NONE, _BY_NAME, p.IN_ORDER),
    "standardize": (p.BOOLEAN, p.one_of("auto")),
    "covariance": (p.one_of("auto", "classical", "HC1", "HC3", "cluster"),),
    "cv": (*FOLDS, p.NONE),
    "l1_rule": (p.one_of("one_se", "min"),),
    "random_state": p.RANDOM_STATE,
    "missing": p.MISSING,
}


@dataclass(kw_only=True, eq=False, repr=False)
class LinearModel(WithEstimates):
    fit_intercept: bool = True
    l1: float | Literal["cv", "path"] = 0.0
    l2: float | Literal["cv", "path"] = 0.0
    l1_ratio: float | None = None
    penalty_factor: Mapping[str, float] | Sequence[float] | None = None
    standardize: bool | Literal["auto"] = "auto"
    covariance: Literal["auto", "classical", "HC1", "HC3", "cluster"] = "auto"
    cv: Any = 10
    l1_rule: Literal["one_se", "min"] = "one_se"
    random_state: Seed = None
    missing: Literal["error", "impute", "drop"] = "error"

    def fit(
        self, X: Data, y: Vector = None, sample_weight: Vector = None, groups: Vector = None
    ) -> Self:
        """Learns from a table and its target. If that fails, an earlier fit stays whole.

        Parameters
        ----------
        X, y, sample_weight
        groups : vector, optional
            The group of each row, such as its patient or school. Standard errors are then clustered
            by default, and the folds that choose a penalty keep each group whole.

        Returns
        -------
        self

        Warns
        -----
        SeparationWarning
            If no finite estimate exists.
        ConvergenceWarning
            If the optimiser stops short.
        DispersionWarning
            If Poisson or binomial data vary clearly more than that family allows.
        """
        return self._fit(X, y, sample_weight, groups)

    @property
    def aliased_(self) -> list[str]:
        """The terms that earlier ones determine: those of which they leave less than 1e-7, as in R.

        Such a term is zero in `coef_` and NaN in `coefficients_`.
        """
        report = self._report()
        return [report["terms"][term] for term in report["aliased"]]

    @property
    @on_snapshot
    def covariance_(self) -> Floats:
        """The covariance of the estimates, in the order of `coefficients_`: R's `vcov`.

        It is NaN for a term with no standard error. With `multi_class="ovr"` there is one matrix
        for each class. A fit with no standard errors has no such attribute.
        """
        self._complete()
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
    def l2_(self) -> float:
        """The ridge penalty that was given or chosen."""
        return float(self._facts()["l2"])

    @property
    def path_(self) -> Table:
        """Along a path, a row for each penalty, from the largest down.

        The columns are `l1` or `l2` or both, `n_nonzero` (terms, without the intercept) and
        `deviance_ratio` (the share that is explained). With `"cv"`, `cv_error` is the mean deviance
        of held-out rows, which for least squares is the mean squared error, and `cv_std_error` its
        standard error.
        """
        steps = self._steps()
        varies = {name: steps[0][name] != steps[-1][name] for name in ("l1", "l2")}
        varies["l1"] |= not varies["l2"]
        names = [name for name in steps[0] if steps[0][name] is not None and varies.get(name, True)]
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
            raise AttributeError('only a fit with "cv" or "path" as l1 or l2 has a path')
        return steps

    def _cross_validates(self) -> bool:
        return any(isinstance(one, str) and one == "cv" for one in (self.l1, self.l2))

    def _text_use(self) -> Literal["levels", "many_levels"]:
        # A penalty shrinks rare levels.
        return "many_levels" if self.l1 or self.l2 else "levels"

    def _core_params(self) -> dict[str, Any]:
        if self.random_state is None and not self._cross_validates():
            # Only the folds are random. With none, equal data should give an equal file.
            seeded = self._snapshot().set_params(random_state=0)
            return seeded._core_params() | {"random_state": None}
        return super()._core_params()

    def _call(self, fitted: Fitted, function: Any, matrix: _input.Matrix, *arguments: Any) -> Any:
        outputs = super()._call(fitted, function, matrix, *arguments)
        # A fold is bound to lack some of its table's rare levels.
        may_have_gaps = _core.linear_has_gaps(fitted.model) and self._fold.table is None
        if may_have_gaps and (gaps := super()._call(fitted, _core.linear_gaps, matrix)):
            message = (
                f"There were no training rows for {listing(gaps, 5)}. Such rows get the average "
                "effect, and no interval."
            )
            _input.warn_user(message, _input.CategoryWarning)
        return outputs

    def _estimates(self, report: dict[str, Any]) -> Estimates:
        return self._with_tails([report["estimates"]], [report["std_errors"]], report["aliased"])

    def _with_tails(self, estimates: Any, std_errors: Any, aliased: list[int]) -> Estimates:
        """The first two have a row for each equation."""
        values = np.array(estimates)
        values[:, aliased] = np.nan
        tails = _core.linear_tails(self._model)
        if not len(tails):
            # A file of format 1 has a logistic regression's errors alone.
            tails = np.tile([np.inf, 1.0], (values.size, 1))
        return Estimates(values.ravel(), np.ravel(std_errors), *tails.T)

    def _row_names(self, report: dict[str, Any]) -> dict[str, Any]:
        return {"term": report["terms"]}

    @on_snapshot
    def _coefficient_table(self) -> Table:
        self._complete()
        report = self._report()
        estimates, usual_df = self._estimates(report), report["test_df"] or np.inf
        columns = self._row_names(report) | estimates.columns()
        if (estimates.df < usual_df).any() or (estimates.stretch > 1).any():
            columns["df"] = estimates.df
        if ratio := RATIOS.get(self._link()):
            with np.errstate(over="ignore"):
                columns[ratio] = np.exp(estimates.values)
        return Table(columns)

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
        found = self._apply(_core.linear_errors, X)
        margins = found[:, 1::3] * t_quantile(level, found[:, 2::3])
        limits: Floats = found[:, 0::3, None] + margins[..., None] * np.array([-1, 1])
        return limits

    def _outcome_troubles(
        self, outcome: dict[str, Any], separation: str
    ) -> list[tuple[type[Warning], str]]:
        """`separation` says what some `{terms}` do, if no finite estimate exists."""
        if outcome["separated_by"] is not None:
            labels = _core.linear_labels(self._model)[0]
            causes = outcome["causes"] or [labels[term] for term in outcome["separated_by"]]
            whose = "the" if self._facts()["test_df"] is None else "the infinite"
            message = (
                f"{separation.replace('{terms}', listing(causes, 5))}: no finite estimate exists. "
                f"Predictions fit the training rows but may be extreme on others, and {whose} "
                "coefficients are arbitrary and have no standard errors or p-values. Set l2 above "
                "0 for finite ones."
            )
            return [(SeparationWarning, message)]
        if outcome["converged"]:
            return []
        steps = count(outcome["n_iterations"], "iteration")
        cure = "raise l1 or l2" if self._facts()["l1"] else "raise max_iter, tol or l2"
        if self._link() in ("identity", "sqrt"):
            cure += ", or use the default link, since this one may have met the edge of its range"
        return [(ConvergenceWarning, f"The fit did not converge in {steps}: {cure}.")]

    def _summary(self, heading: str, table: Table, ending: list[str]) -> Report:
        """`table` has the rows of `coefficients_`."""
        report = self._report()
        if report["formula"] is not None:
            heading += f"\nFormula: {report['formula']}"
        labels, references = _core.linear_labels(self._model)
        labels *= len(table) // len(labels)
        shown = without_blanks(_for_reading(table, labels))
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
        closing = [*ending, *linear_notes.inference(report)]
        closing += linear_notes.weak_errors(report, self._estimates(report), labels)
        return Report.of(
            heading, *troubles, shown, "\n".join(notes), "\n".join(filter(None, closing))
        )


def _for_reading(table: Table, labels: list[str]) -> Table:
    """With each pair of limits beside its own estimate."""
    columns: dict[str, Any] = {name: table[name] for name in table} | {"term": labels}
    if not (ratio := next((name for name in RATIOS.values() if name in columns), None)):
        return Table(columns)
    with np.errstate(over="ignore"):
        columns |= {f"ratio_{side}": np.exp(table[f"conf_{side}"]) for side in ("low", "high")}
    order = ["class", "term", "estimate", "conf_low", "conf_high", "std_error", "statistic", "df"]
    order += ["p_value", ratio, "ratio_low", "ratio_high"]
    return Table({name: columns[name] for name in order if name in columns})
