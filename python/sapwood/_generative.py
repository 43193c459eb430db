"""Naive Bayes, and linear and quadratic discriminant analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from . import _core
from . import _parameters as p
from ._estimator import Classifier, on_snapshot
from ._report import Report
from ._sklearn import Transformer
from ._table import Table
from ._types import Array, Data, Floats, Label, Vector

_Priors = Mapping[Label, float] | Sequence[float] | None
_PRIORS = (p.BY_LABEL, p.NONE, p.IN_ORDER)


@dataclass(kw_only=True, eq=False, repr=False)
class Generative(Classifier):
    priors: _Priors = None

    def _facts(self) -> dict[str, Any]:
        return _core.generative_facts(self._model)

    @property
    def priors_(self) -> Floats:
        """The prevalence of each class, in the order of `classes_`."""
        return np.asarray(self._facts()["priors"])

    @property
    def means_(self) -> Floats:
        """The mean of each column in each class, with shape (classes, columns)."""
        return np.asarray(self._facts()["means"])

    @on_snapshot
    def with_priors(self, priors: _Priors) -> Self:
        """The same fitted model under another prevalence; None is that of the training rows."""
        model = _core.generative_with_priors(self._model, p.checked("priors", priors, *_PRIORS))
        return self._with_model(model, priors=priors)

    def log_density(self, X: Data) -> Floats:
        """The logarithm of each class's density at each row, with no priors."""
        return np.asarray(self._apply(_core.generative_evaluate, X, "log_density"))

    def mahalanobis(self, X: Data) -> Floats:
        """The squared Mahalanobis distance from each row to each class's mean, as in R."""
        return np.asarray(self._apply(_core.generative_evaluate, X, "mahalanobis"))

    def _by_class(self, title: str, names: list[str], values: Floats) -> Table:
        """A row for each name, and a column for each class."""
        labels = [f"{label} " if label == title else str(label) for label in self._schema.classes]
        return Table({title: names} | dict(zip(labels, values, strict=True)))

    def _describe(self, title: str, *parts: "str | Table") -> Report:
        return Report.of(
            self._heading(title), Table({"class": self.classes_, "prior": self.priors_}), *parts
        )


@dataclass(kw_only=True, eq=False, repr=False)
class NaiveBayes(Generative):
    """Gaussian numeric columns and categorical ones, independent within each class.

    `laplace` rows are added to the count of every level in every class. Missing values and unseen
    levels are skipped. `priors` maps labels to prevalences, or lists them in `classes_` order.
    """

    laplace: float = 1.0

    _kind = "NaiveBayes"
    _rules: ClassVar = {"priors": _PRIORS, "laplace": (p.real(0),)}

    def _uses_missing(self) -> bool:
        return True

    @property
    def variances_(self) -> Floats:
        """Each class's variance in each column. Like `means_`, NaN for a categorical one."""
        return np.asarray(self._facts()["variances"])

    @property
    @on_snapshot
    def level_probabilities_(self) -> dict[str, Table]:
        """For each categorical column, the probability of each level in each class."""
        described = ((self._schema.columns[at], table) for at, table in self._facts()["tables"])
        return {
            c["name"]: self._by_class(c["name"], c["levels"], table.T) for c, table in described
        }

    @on_snapshot
    def summary(self) -> Report:
        """The priors, and each class's means, standard deviations and level probabilities."""
        numeric = [at for at, column in enumerate(self._schema.columns) if not column["levels"]]
        names = [self._schema.names[at] for at in numeric]
        means = self._by_class("mean of", names, self.means_[:, numeric])
        deviations = self._by_class("std of", names, np.sqrt(self.variances_[:, numeric]))
        return self._describe("Naive Bayes", means, deviations, *self.level_probabilities_.values())


@dataclass(kw_only=True, eq=False, repr=False)
class Discriminant(Generative):
    shrinkage: float = 0.0

    _kind = "Discriminant"
    _rules: ClassVar = {"priors": _PRIORS, "shrinkage": (p.real(0, 1),)}

    @property
    def terms_(self) -> list[str]:
        """The columns of `means_`. A categorical column has a term for each level but the first."""
        return list(self._facts()["terms"])

    def _means_table(self) -> Table:
        return self._by_class("mean of", self.terms_, self.means_)


class LinearDiscriminantAnalysis(Discriminant, Transformer):
    """Normal classes with one pooled covariance, whose divisor is n - K.

    `shrinkage=s` uses `(1 - s) * covariance + s * diag(overall variances)`, which makes wide data
    work. `priors` maps labels to prevalences, or lists them in `classes_` order.
    """

    _fixed: ClassVar = {"covariance": "pooled"}

    @property
    def covariance_(self) -> Floats:
        """The pooled covariance, after shrinkage."""
        return _core.discriminant_covariances(self._model)[0]

    @property
    def explained_variance_ratio_(self) -> Floats:
        """The share of the variance between classes that lies along each discriminant axis."""
        return np.array(_core.discriminant_axis_shares(self._model))

    @on_snapshot
    def transform(self, X: Data) -> Any:
        """Coordinates on the discriminant axes, which have unit variance within classes."""
        coordinates = self._apply(_core.discriminant_transform, X)
        return self._as_output(coordinates, self.get_feature_names_out(), X)

    def fit_transform(self, X: Data, y: Vector, sample_weight: Vector = None) -> Any:
        """`fit`, then `transform`."""
        fitted = self._snapshot().fit(X, y, sample_weight)
        self._adopt(fitted._model, fitted._fitted.note)
        return fitted.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the axes: LD1, LD2, ..."""
        return np.array(
            [f"LD{axis + 1}" for axis in range(len(self.explained_variance_ratio_))], dtype=object
        )

    @on_snapshot
    def summary(self) -> Report:
        """The priors, the class means, and each axis's share of the variance between classes."""
        axes = Table(
            {"axis": self.get_feature_names_out(), "share": self.explained_variance_ratio_}
        )
        return self._describe("Linear discriminant analysis", self._means_table(), axes)


class QuadraticDiscriminantAnalysis(Discriminant):
    """Normal classes, each with its own covariance, whose divisor is n - 1.

    `shrinkage=s` uses `(1 - s) * covariance + s * diag(overall variances)`, which makes wide data
    work. `priors` maps labels to prevalences, or lists them in `classes_` order.
    """

    _fixed: ClassVar = {"covariance": "per_class"}

    @property
    def covariances_(self) -> Floats:
        """Each class's covariance after shrinkage, with shape (classes, columns, columns)."""
        return np.array(_core.discriminant_covariances(self._model))

    @on_snapshot
    def summary(self) -> Report:
        """The priors and the class means."""
        return self._describe("Quadratic discriminant analysis", self._means_table())
