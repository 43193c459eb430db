"""Logistic regression, with R's summary."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Classifier, on_snapshot
from .._reports.report import Report
from .._reports.table import Table
from .._types import Array, Data, Floats, Label
from . import linear_notes
from .linear_model import SHARED_RULES, LinearModel
from .wald import Estimates, information_criteria


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticRegression(LinearModel, Classifier):
    """Logistic regression by maximum likelihood, as R's `glm` and `multinom` fit it.

    There is no hidden penalty. `l2` is scikit-learn's `1 / C`, and a penalised multinomial fit
    penalises all classes alike. Terms are made as in `LinearRegression`. Whole-number weights
    count observations. Other weights, and `class_weight`, bring a sandwich for the standard errors.

    Parameters
    ----------
    multi_class : {"multinomial", "ovr"}, default "multinomial"
        For three or more classes: one model of them all, or one of each against the rest.
    reference : label, optional
        The class that `coefficients_` gives log odds against. By default it is the first declared
        level of a categorical `y`, or else the first of `classes_`. It changes no prediction,
        except that an offset is to the log odds of the other class.
    standard_errors : bool, optional
        Whether to compute them. By default, yes, unless classes and terms are so many that one
        Hessian would take more than a few seconds. With many classes they are computed on first
        use or at saving, from a copy of the rows that the model keeps if that takes under 32 MB.
    formula, fit_intercept, l1, l2, l1_ratio, penalty_factor, standardize
    covariance, cv, l1_rule, random_state
    class_weight, max_iter, tol, missing, n_jobs, progress, categorical_features

    Examples
    --------
    >>> model = sw.LogisticRegression().fit(*sw.datasets.load_mnist_27())
    >>> model.score(*sw.datasets.load_mnist_27("test"))
    0.775
    >>> model.coefficients_["term"].tolist()
    ['(Intercept)', 'x_1', 'x_2']
    """

    multi_class: Literal["multinomial", "ovr"] = "multinomial"
    reference: Label | None = None
    class_weight: Mapping[Label, float] | Literal["balanced"] | None = None
    max_iter: int = 1000
    tol: float | None = None
    standard_errors: bool | None = None

    _kind = "Logistic"
    _fixed: ClassVar = {"defer_errors": True}
    _rules: ClassVar = SHARED_RULES | {
        "multi_class": (p.one_of("multinomial", "ovr"),),
        "reference": (p.LABEL, p.NONE),
        "class_weight": p.CLASS_WEIGHT,
        "max_iter": (p.integer(1),),
        "tol": (p.LEVEL, p.NONE),
        "standard_errors": (p.BOOLEAN, p.NONE),
    }

    def _core_params(self) -> dict[str, Any]:
        params = super()._core_params()
        return params | {"standard_errors": False} if self._fold.only_predicts else params

    @property
    @on_snapshot
    def coef_(self) -> Floats:
        """The coefficients of `decision_function`, as in scikit-learn.

        With two classes there is one row, for the log odds of the second in `classes_`, whatever
        the reference is. Otherwise there is a row for each class.
        """
        first = int(self._facts()["has_intercept"])
        return np.array(_core.logistic_coefficients(self._model))[:, first:]

    @property
    @on_snapshot
    def intercept_(self) -> Floats:
        """The intercept for each row of `coef_`."""
        first = np.array([row[0] for row in _core.logistic_coefficients(self._model)])
        return first if self._facts()["has_intercept"] else np.zeros_like(first)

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
        """The measures of fit. For one versus the rest they are summed over the classes.

        They are `deviance`, `null_deviance`, `n_parameters`, `residual_df`, `log_likelihood`, `aic`
        and `bic`. The last three are NaN under a penalty, and with more terms than rows.
        """
        report = self._report()
        totals = {
            name: sum(outcome[name] for outcome in report["outcomes"])
            for name in ("deviance", "null_deviance", "n_parameters")
        }
        n_observations = report["n_rows"] * len(report["equations"])
        totals["residual_df"] = max(n_observations - totals["n_parameters"], 0)
        log_likelihood = -totals["deviance"] / 2 if report["solution"] == "unique" else np.nan
        return totals | information_criteria(
            log_likelihood, totals["n_parameters"], report["n_rows"]
        )

    @property
    @on_snapshot
    def coefficients_(self) -> Table:
        """The log odds of each `class` against the reference, or the rest, by `term`.

        It has the columns of `LinearRegression.coefficients_`, with z tests, and `odds_ratio`.
        """
        table = self._coefficient_table()
        classes = self._row_classes(self._report())
        return Table({name: table[name] for name in table} | {"class": classes})

    def decision_function(self, X: Data) -> Floats:
        """Each class's linear score.

        Parameters
        ----------
        X

        Returns
        -------
        ndarray of shape (rows, classes), or (rows,)
            With two classes, the log odds of the second.
        """
        scores: Floats = self._apply(_core.logistic_scores, X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Data, *, normalize: bool = True) -> Floats:
        """The probability of each class.

        Parameters
        ----------
        X
        normalize : bool, default True
            With `multi_class="ovr"`, False gives the probability from each class's own model. These
            need not sum to 1.

        Returns
        -------
        ndarray of shape (rows, classes)
            Its columns are in the order of `classes_`.
        """
        if normalize:
            return super().predict_proba(X)
        fitted = self._snapshot()
        if fitted._report()["reference"] is not None:
            return fitted.predict_proba(X)
        return np.exp(-np.logaddexp(0, -fitted.decision_function(X)))

    def predict_interval(
        self, X: Data, level: float = 0.95, kind: Literal["confidence"] = "confidence"
    ) -> Floats:
        """Confidence limits for probabilities, found on the scale of log odds.

        Parameters
        ----------
        X
        level : float, default 0.95
            The share of cases that the limits should cover.
        kind : {"confidence"}, default "confidence"
            The limits are for the probability.

        Returns
        -------
        ndarray of shape (rows, 2), or (rows, classes, 2)
            Lower and upper limits: with two classes, for the second in `classes_`. They are NaN for
            a level that had no training rows.
        """
        p.checked("kind", kind, p.one_of("confidence"))
        limits = self._means(self._link_limits(X, level))
        return limits[:, 0] if limits.shape[1] == 1 else limits

    @on_snapshot
    def summary(self) -> Report:
        """The coefficients with odds ratios, the reference levels, the deviance, AIC and BIC.

        A long table has its middle left out: `summary().in_full()` shows it all.
        """
        self._complete()
        report, fit, classes = self._report(), self.statistics_, self._schema.classes
        table, whose = self.coefficients_, "each class"
        if len(report["equations"]) == 1:
            table, whose = table.drop("class"), repr(classes[report["equations"][0]["class"]])
        rival = "the rest" if report["reference"] is None else repr(classes[report["reference"]])
        lines = linear_notes.deviances(report, fit, len(report["equations"]))
        has_no_cause = report["is_settled"] and not linear_notes.inference(report)
        if has_no_cause and np.isnan(table["std_error"]).all():
            lines.append("Standard errors were not computed: fit with standard_errors=True.")
        heading = self._heading("Logistic regression", linear_notes.sizes(report))
        return self._summary(f"{heading}\nLog odds of {whose} against {rival}", table, lines)

    def _estimates(self, report: dict[str, Any]) -> Estimates:
        columns = ([one[key] for one in report["equations"]] for key in ("estimates", "std_errors"))
        return self._with_tails(next(columns), next(columns), report["aliased"])

    def _row_classes(self, report: dict[str, Any]) -> Array:
        classes = self.classes_[[equation["class"] for equation in report["equations"]]]
        return np.repeat(classes, len(report["terms"]))

    def _row_names(self, report: dict[str, Any]) -> dict[str, Any]:
        terms = {"term": report["terms"] * len(report["equations"])}
        return (
            {"class": self._row_classes(report)} | terms if len(report["equations"]) > 1 else terms
        )

    def _link(self) -> str:
        return "logit"

    def _means(self, predictors: Floats) -> Floats:
        from scipy import special

        means: Floats = special.expit(predictors)
        return means

    def _complete(self) -> None:
        with self._job("Computing standard errors") as job:
            _core.logistic_complete(self._model, job.handle)

    def _for_classes(
        self, params: dict[str, Any], order: Callable[[], list[Label]]
    ) -> dict[str, Any]:
        if params["reference"] is not None:
            return params
        return params | {"reference": next(iter(order()), None)}

    def _host_params(self) -> dict[str, Any]:
        # The core keeps the reference that was found, which is not what the user asked for.
        return super()._host_params() | ({"reference": None} if self.reference is None else {})

    def _troubles(self) -> list[tuple[type[Warning], str]]:
        if _core.linear_facts(self._model)["is_settled"]:
            return []
        report, found = self._report(), list[tuple[type[Warning], str]]()
        for equation, outcome in zip(report["equations"], report["outcomes"], strict=False):
            subject = "The classes"
            if report["reference"] is None:
                subject = f"Class {self._schema.classes[equation['class']]!r} and the rest"
            separation = f"{subject} are separated, completely or in part, by {{terms}}"
            found += self._outcome_troubles(outcome, separation)
        return found
