"""Logistic regression, with R's summary."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from . import _core
from . import _parameters as p
from ._estimator import Classifier, on_snapshot
from ._linear import aliasing_note, wald_columns
from ._report import Report, count, listing
from ._table import Table, without_blanks
from ._types import Array, Data, Floats, Label


class SeparationWarning(UserWarning):
    """The classes are separated, so no finite estimate exists."""


class ConvergenceWarning(UserWarning):
    """The optimiser stopped short of the optimum."""


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticRegression(Classifier):
    """Maximum-likelihood logistic regression, as R's `glm` and `multinom` fit it: no hidden
    penalty.

    `l2` is scikit-learn's `1 / C`. `coefficients_` gives log odds against the class `reference`
    (the first, by default), or with `multi_class="ovr"` against the rest. Wide data are fitted by a
    quasi-Newton method, and get standard errors only with `standard_errors=True`.
    """

    multi_class: Literal["multinomial", "ovr"] = "multinomial"
    l2: float = 0.0
    fit_intercept: bool = True
    reference: Label | None = None
    class_weight: Mapping[Label, float] | Literal["balanced"] | None = None
    max_iter: int = 1000
    tol: float | None = None
    standard_errors: bool | None = None

    _kind = "Logistic"
    _rules: ClassVar = {
        "multi_class": (p.one_of("multinomial", "ovr"),),
        "l2": (p.real(0),),
        "fit_intercept": (p.BOOLEAN,),
        "reference": (p.LABEL, p.NONE),
        "class_weight": p.CLASS_WEIGHT,
        "max_iter": (p.integer(1),),
        "tol": (p.LEVEL, p.NONE),
        "standard_errors": (p.BOOLEAN, p.NONE),
    }

    @on_snapshot
    def _report(self) -> dict[str, Any]:
        return self._model.describe()[1] | _core.logistic_report(self._model)

    def _troubles(self) -> list[tuple[type[Warning], str]]:
        report, found = self._report(), list[tuple[type[Warning], str]]()
        for label, outcome in zip(self._schema.classes, report["outcomes"], strict=False):
            subject = (
                f"Class {label!r} and the rest are"
                if report["reference"] is None
                else "The classes are"
            )
            if outcome["separated_by"] is not None:
                terms = listing([report["terms"][term] for term in outcome["separated_by"]], 5)
                message = (
                    f"{subject} separated, completely or in part, by {terms}: no finite estimate "
                    "exists. "
                    "Predictions are usable, but coefficients are arbitrary and have no standard "
                    "errors "
                    "or p-values. Set l2 above 0 for finite ones."
                )
                found.append((SeparationWarning, message))
            elif not outcome["converged"]:
                steps = count(outcome["n_iterations"], "iteration")
                message = f"The fit did not converge in {steps}: raise max_iter, tol or l2."
                found.append((ConvergenceWarning, message))
        return found

    @property
    @on_snapshot
    def coef_(self) -> Floats:
        """The coefficients of `decision_function`: one row with two classes, else one for each."""
        return np.array(_core.logistic_coefficients(self._model))[
            :, int(self._report()["fit_intercept"]) :
        ]

    @property
    @on_snapshot
    def intercept_(self) -> Floats:
        """The intercept for each row of `coef_`."""
        first = np.array(_core.logistic_coefficients(self._model))[:, 0]
        return first if self._report()["fit_intercept"] else np.zeros_like(first)

    @property
    def aliased_(self) -> list[str]:
        """The terms that earlier ones determine."""
        report = self._report()
        return [report["terms"][term] for term in report["aliased"]]

    @property
    def n_iter_(self) -> Array:
        """The optimiser's steps; with `multi_class="ovr"`, for each class."""
        return np.array([outcome["n_iterations"] for outcome in self._report()["outcomes"]])

    @property
    def separated_(self) -> bool:
        """Whether the classes are separated, so that no finite estimate exists."""
        return any(outcome["separated_by"] is not None for outcome in self._report()["outcomes"])

    @property
    def statistics_(self) -> dict[str, float]:
        """`deviance`, `null_deviance` and `aic`; for one versus the rest, summed over classes."""
        report = self._report()
        totals = {
            name: sum(o[name] for o in report["outcomes"])
            for name in ("deviance", "null_deviance", "n_parameters")
        }
        aic = totals["deviance"] + 2 * totals["n_parameters"] if report["l2"] == 0 else np.nan
        return totals | {"aic": aic}

    @property
    @on_snapshot
    def coefficients_(self) -> Table:
        """Each term's estimate, z test, 95% limits and odds ratio; by `class` if there are over
        two.
        """
        report = self._report()
        equations, terms = report["equations"], report["terms"]
        columns: dict[str, Any] = {}
        if len(equations) > 1:
            columns["class"] = np.repeat(
                self.classes_[[one["class"] for one in equations]], len(terms)
            )
        columns["term"] = terms * len(equations)
        estimates, errors = ([one[key] for one in equations] for key in ("estimates", "std_errors"))
        columns |= wald_columns(estimates, errors, report["aliased"], np.inf)
        with np.errstate(over="ignore"):
            return Table(columns | {"odds_ratio": np.exp(columns["estimate"])})

    def decision_function(self, X: Data) -> Floats:
        """Each class's linear score; with two classes, the log odds of the second, as a vector."""
        scores: Floats = self._apply(_core.logistic_scores, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @on_snapshot
    def predict_proba(self, X: Data, *, normalize: bool = True) -> Floats:
        """The probability of each class.

        With `multi_class="ovr"`, `normalize=False` gives each class's own model's probability.
        """
        if normalize or self._report()["reference"] is not None:
            return super().predict_proba(X)
        return np.exp(-np.logaddexp(0, -self.decision_function(X)))

    @on_snapshot
    def summary(self) -> Report:
        """The coefficients with odds ratios, the deviance and the AIC."""
        report, fit, classes = self._report(), self.statistics_, self._schema.classes
        table, troubles = (
            without_blanks(self.coefficients_),
            [message for _, message in self._troubles()],
        )
        whose = (
            repr(classes[report["equations"][0]["class"]]) if len(classes) == 2 else "each class"
        )
        rival = "the rest" if report["reference"] is None else repr(classes[report["reference"]])
        ending = (
            f"Null deviance: {fit['null_deviance']:.2f}\nResidual deviance: {fit['deviance']:.2f}\n"
        )
        if report["l2"] > 0:
            ending += f"A penalised fit (l2={report['l2']:g}) has no AIC, standard errors or tests."
        else:
            ending += f"AIC: {fit['aic']:.2f}"
            if "std_error" not in table and not troubles:
                ending += "\nStandard errors were not computed: fit with standard_errors=True."
        heading = self._heading("Logistic regression", count(report["n_rows"], "row"))
        return Report.of(
            f"{heading}\nLog odds of {whose} against {rival}",
            *troubles,
            table,
            aliasing_note(self.aliased_),
            ending,
        )
