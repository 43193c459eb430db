"""Naive Bayes, and linear and quadratic discriminant analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from .. import _core
from .. import _parameters as p
from .._base.estimator import Classifier, on_snapshot
from .._base.sklearn import Transformer
from .._reports.report import Report, listing
from .._reports.table import Table
from .._types import Array, Data, Floats, Label, Vector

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
        """The same fitted model under another prevalence.

        Parameters
        ----------
        priors : mapping, sequence or None
            By label, or in the order of `classes_`. None is that of the training rows.
        """
        model = _core.generative_with_priors(self._model, p.checked("priors", priors, *_PRIORS))
        return self._with_model(model, priors=priors)

    def log_density(self, X: Data) -> Floats:
        """The logarithm of each class's density at each row, with no priors.

        Parameters
        ----------
        X
        """
        return np.asarray(self._apply(_core.generative_evaluate, X, "log_density"))

    def mahalanobis(self, X: Data) -> Floats:
        """The squared Mahalanobis distance from each row to each class's mean, as in R.

        Parameters
        ----------
        X
        """
        return np.asarray(self._apply(_core.generative_evaluate, X, "mahalanobis"))

    def _by_class(self, title: str, names: Sequence[Label], values: Floats) -> Table:
        """A row for each name, and a column for each class."""
        labels = [f"{label} " if label == title else str(label) for label in self._schema.classes]
        return Table({title: names} | dict(zip(labels, values, strict=True)))

    def _describe(self, title: str, *parts: "str | Table") -> Report:
        return Report.of(
            self._heading(title), Table({"class": self.classes_, "prior": self.priors_}), *parts
        )


@dataclass(kw_only=True, eq=False, repr=False)
class NaiveBayes(Generative):
    """Columns that are independent within each class, as in e1071's `naiveBayes`.

    Missing values and unseen levels are skipped. In a class where a numeric column is constant, it
    takes the variance that it has over all classes, so that it cannot rule that class out.

    Parameters
    ----------
    distribution : {"gaussian", "multinomial"}, default "gaussian"
        "gaussian" takes each numeric column as normal, and a boolean one as two levels.
        "multinomial" takes them together as counts, such as those of the words in a text.
        Categorical columns have a probability for each level under both.
    laplace : float, default 1
        What is added to the count of every level, or multinomial column, in every class.
    priors : mapping or sequence, optional
        The prevalence of each class, by label or in the order of `classes_`. By default, its
        share of the training weight.
    n_jobs, progress, categorical_features, formula

    Examples
    --------
    >>> counts = {"goal": [3, 2, 0, 0], "vote": [0, 1, 2, 4]}
    >>> topics = ["sport", "sport", "politics", "politics"]
    >>> model = sw.NaiveBayes(distribution="multinomial").fit(counts, topics)
    >>> model.predict({"goal": [1], "vote": [3]}).tolist()
    ['politics']
    """

    laplace: float = 1.0
    distribution: Literal["gaussian", "multinomial"] = "gaussian"

    _kind = "NaiveBayes"
    _rules: ClassVar = {
        "priors": _PRIORS,
        "laplace": (p.real(0),),
        "distribution": (p.one_of("gaussian", "multinomial"),),
    }

    def _uses_missing(self) -> bool:
        return True

    def _fact_of(self, distribution: str, name: str) -> Floats:
        facts = self._facts()
        if (facts["column_probabilities"] is None) != (distribution == "gaussian"):
            raise AttributeError(f"{name}_ is set only with distribution={distribution!r}")
        return np.asarray(facts[name])

    @property
    def means_(self) -> Floats:
        """The Gaussian means, with shape (classes, columns). NaN for a column that has levels."""
        return self._fact_of("gaussian", "means")

    @property
    def variances_(self) -> Floats:
        """The Gaussian variances, laid out as `means_` is, and at least 1e-9 of the column's."""
        return self._fact_of("gaussian", "variances")

    @property
    def column_probabilities_(self) -> Floats:
        """The multinomial probability of each column, with shape (classes, columns)."""
        return self._fact_of("multinomial", "column_probabilities")

    @property
    @on_snapshot
    def level_probabilities_(self) -> dict[str, Table]:
        """For each column that has levels, the probability of each level in each class."""
        tables = {}
        for position, table in self._facts()["tables"]:
            column = self._frame_schema.columns[position]
            levels = [False, True] if column["kind"] == "boolean" else column["levels"]
            tables[column["name"]] = self._by_class(column["name"], levels, table.T)
        return tables

    @on_snapshot
    def summary(self) -> Report:
        """The priors, and each class's distribution of each column."""
        facts = self._facts()
        columns = self._frame_schema.columns
        tabled = dict(facts["tables"])
        numeric = [at for at in range(len(columns)) if at not in tabled]
        if (probabilities := facts["column_probabilities"]) is None:
            title = "Naive Bayes"
            parts = {"mean of": facts["means"], "std of": np.sqrt(facts["variances"])}
        else:
            title = "Multinomial naive Bayes"
            parts = {"probability of": probabilities}
        names = [self._frame_schema.names[at] for at in numeric]
        tables = [self._by_class(key, names, values[:, numeric]) for key, values in parts.items()]
        # A table of words that are present or not has thousands of booleans.
        if flags := [at for at in tabled if columns[at]["kind"] == "boolean"]:
            of_true = np.array([tabled.pop(at)[1] for at in flags]).T
            names = [self._frame_schema.names[at] for at in flags]
            tables.append(self._by_class("probability of True in", names, of_true))
        for at, table in tabled.items():
            tables.append(self._by_class(columns[at]["name"], columns[at]["levels"], table.T))
        return self._describe(title, *tables)


@dataclass(kw_only=True, eq=False, repr=False)
class Discriminant(Generative):
    """Normal classes.

    Parameters
    ----------
    shrinkage : float, default 0
        With `s` from 0 to 1, a covariance is `(1 - s) * covariance + s * diag(overall variances)`.
        That makes wide data work, and columns that are constant within a class.
    priors : mapping or sequence, optional
        The prevalence of each class, by label or in the order of `classes_`. By default, its
        share of the training weight.
    missing : {"error", "impute", "drop"}, default "error"
        With "impute", a missing number gets the training median and, where training had missing
        values, an indicator; a missing level is a level; and an unseen level gets the average
        effect. The indicators are left out if they would make a covariance singular. "drop" leaves
        out the rows that have a missing value.
    """

    shrinkage: float = 0.0
    missing: Literal["error", "impute", "drop"] = "error"

    _kind = "Discriminant"
    _rules: ClassVar = {"priors": _PRIORS, "shrinkage": (p.real(0, 1),), "missing": p.MISSING}

    def _text_use(self) -> Literal["levels"]:
        return "levels"

    @property
    def terms_(self) -> list[str]:
        """The columns of `means_`. A categorical column has a term for each level but the first."""
        return list(self._facts()["terms"])

    def _describe_means(self) -> tuple[Table, str]:
        facts = self._facts()
        references = listing(facts["references"])
        note = f"Reference levels, which have no term: {references}" if references else ""
        return self._by_class("mean of", facts["labels"], facts["means"]), note


class LinearDiscriminantAnalysis(Discriminant, Transformer):
    """Normal classes with one pooled covariance, whose divisor is n - K.

    Parameters
    ----------
    shrinkage, priors, missing, n_jobs, progress, categorical_features, formula

    Examples
    --------
    >>> model = sw.LinearDiscriminantAnalysis().fit(*sw.datasets.load_mnist_27())
    >>> model.score(*sw.datasets.load_mnist_27("test"))
    0.775
    """

    _fixed: ClassVar = {"covariance": "pooled"}

    @property
    def covariance_(self) -> Floats:
        """The pooled covariance, after shrinkage."""
        return _core.discriminant_covariances(self._model)[0]

    @property
    def scalings_(self) -> Floats:
        """By term and axis, what a unit of each term adds in `transform`: `scaling` in R's MASS."""
        return _core.discriminant_coefficients(self._model)[0]

    @property
    def coef_(self) -> Floats:
        """The slopes of each class's linear score, whose softmax is `predict_proba`.

        As in scikit-learn, two classes have one row, for the log odds of the second.
        """
        return self._scores()[:, 1:]

    @property
    def intercept_(self) -> Floats:
        """The intercept for each row of `coef_`."""
        return self._scores()[:, 0]

    def _scores(self) -> Floats:
        by_class = _core.discriminant_coefficients(self._model)[1]
        return by_class[1:] - by_class[:1] if len(by_class) == 2 else by_class

    @property
    def explained_variance_ratio_(self) -> Floats:
        """The share of the variance between classes that lies along each discriminant axis."""
        return np.array(_core.discriminant_axis_shares(self._model))

    @on_snapshot
    def transform(self, X: Data) -> Any:
        """Coordinates on the discriminant axes, which have unit variance within classes.

        Parameters
        ----------
        X
        """
        coordinates = self._apply(_core.discriminant_transform, X)
        return self._as_output(coordinates, self.get_feature_names_out(), X)

    def fit_transform(self, X: Data, y: Vector = None, sample_weight: Vector = None) -> Any:
        """`fit`, then `transform`.

        Parameters
        ----------
        X, y, sample_weight
        """
        fitted = self._snapshot().fit(X, y, sample_weight)
        self._adopt(fitted._model, fitted._fitted.note)
        return fitted.transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the axes: LD1, LD2, ...

        Parameters
        ----------
        input_features : list, optional
            Ignored; scikit-learn passes it.
        """
        return np.array(
            [f"LD{axis + 1}" for axis in range(len(self.explained_variance_ratio_))], dtype=object
        )

    @on_snapshot
    def summary(self) -> Report:
        """The priors, the class means, and each axis's share of the variance between classes."""
        axes = Table(
            {"axis": self.get_feature_names_out(), "share": self.explained_variance_ratio_}
        )
        return self._describe("Linear discriminant analysis", *self._describe_means(), axes)


class QuadraticDiscriminantAnalysis(Discriminant):
    """Normal classes, each with its own covariance, whose divisor is n - 1.

    Parameters
    ----------
    shrinkage, priors, missing, n_jobs, progress, categorical_features, formula

    Examples
    --------
    >>> model = sw.QuadraticDiscriminantAnalysis().fit(*sw.datasets.load_mnist_27())
    >>> model.score(*sw.datasets.load_mnist_27("test"))
    0.815
    """

    _fixed: ClassVar = {"covariance": "per_class"}

    @property
    def covariances_(self) -> Floats:
        """Each class's covariance after shrinkage, with shape (classes, columns, columns)."""
        return np.array(_core.discriminant_covariances(self._model))

    @on_snapshot
    def summary(self) -> Report:
        """The priors and the class means."""
        return self._describe("Quadratic discriminant analysis", *self._describe_means())
