"""The part of an estimator that turns its parameters and a user's table into a fit by the core."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from .. import _core, _input
from .._parameters import N_JOBS, PROGRESS, Rule, checked, is_integer, plain
from .._splitters import among_rows, ignores_order, lists_folds, row_pairs, saved_form
from .._types import Data, Label, Vector
from .fitted import Note
from .formula import frame_of
from .reading import (
    CATEGORICAL,
    Observed,
    Predictors,
    in_rows,
    numbered_as,
    refuse_target_as_predictor,
)
from .runtime import Job
from .state import WithModel, on_snapshot
from .subset import CodedLabels, Subset

#: Parameters that only Python uses. A model file keeps them in its note.
HOST_RULES: dict[str, Rule] = {
    "n_jobs": N_JOBS,
    "progress": PROGRESS,
    "categorical_features": CATEGORICAL,
}


class Trainable(WithModel):
    #: The core's name for the kind of model.
    _kind: ClassVar[str]
    #: Parameters of the core that this class does not let users set.
    _fixed: ClassVar[dict[str, Any]] = {}

    def _fit(
        self,
        X: Data,
        y: Vector,
        sample_weight: Vector = None,
        groups: Vector = None,
        validation: tuple[Data, Vector, Vector] | None = None,
    ) -> Self:
        """The body of every public `fit`, whichever of these arguments that one takes."""
        params = self._core_params()
        X = _input.as_table(X)
        training, note, observed, schema = self._read(X, y, sample_weight, groups)
        params = self._sized(params, training.n_live_rows)
        params = self._for_classes(params, lambda: _class_order(observed, training))
        params |= self._role_params(X, note) | self._fold_params(X, training, observed, groups)
        held_out = validation and self._read_beside(training, schema, note, *validation)
        with numbered_as(observed.rows), self._job("Fitting") as job:
            if held_out:
                model = self._fit_validated(params, training, held_out, job)
                note["validated"] = True
            else:
                model = _core.fit(self._kind, params, training, job.handle)
        return self._keep(model, note)

    def _keep(self, model: _core.Model, note: Note) -> Self:
        """Takes a model that has just been fitted, and gives its warnings."""
        # On a copy, so that a warning raised as an error leaves this estimator as it was.
        fitted = self._snapshot()._adopt(model, note)
        for category, message in fitted._troubles():
            _input.warn_user(message, category)
        vars(self)["_fitted"] = fitted._fitted
        return self

    def _read_beside(
        self,
        training: _input.Training,
        schema: _input.Schema,
        note: Note,
        X: Data,
        y: Vector,
        sample_weight: Vector,
    ) -> _input.Training:
        """Validation rows, read by the `schema` and with the classes of the training rows."""
        step, X = note.get("transformation"), _input.as_table(X)
        _input.check_alignment(X_val=X, y_val=y, sample_weight_val=sample_weight)
        predictors = Predictors(schema, self._encode(X, schema), None)
        observed = self._observed(X, y, sample_weight, predictors, note.get("left_side"))
        rows = _in_classes(self._with_target(predictors, observed, None)[0], training)
        with self._job("Reading") as job:
            return _in_frame(rows, step, job) if step else rows

    def _fit_validated(
        self, params: dict[str, Any], training: _input.Training, rows: _input.Training, job: Job
    ) -> _core.Model:
        """For the models whose `fit` takes validation rows."""
        raise NotImplementedError

    def _troubles(self) -> list[tuple[type[Warning], str]]:
        """The warnings that `fit` gives about the model that it has found."""
        return []

    def _core_params(self) -> dict[str, Any]:
        given = {
            name: checked(name, getattr(self, name), *rule) for name, rule in self._rules.items()
        }
        return self._fixed | given

    def _sized(self, params: dict[str, Any], n_rows: int) -> dict[str, Any]:
        """The core's parameters for so many rows of positive weight."""
        return params

    def _for_classes(
        self, params: dict[str, Any], order: Callable[[], list[Label]]
    ) -> dict[str, Any]:
        """The core's parameters for a target whose type or formula may declare an `order`."""
        return params

    def _role_params(self, X: Data, note: Note) -> dict[str, Any]:
        """Behind a formula, the core finds an `offset` or `exposure` by its name in the frame."""
        if self.formula is None:
            return {}
        roles = self._roles(X)
        transformation: _core.Transformation | None = note.get("transformation")
        if transformation is not None and transformation.offset is not None:
            if "offset" not in self._rules:
                raise ValueError(
                    f"{type(self).__name__} takes no offset(); only linear and boosted models do"
                )
            if "offset" in roles:
                raise ValueError("give offset= or offset() in the formula, not both")
            roles["offset"] = transformation.offset
        return roles

    def _cross_validates(self) -> bool:
        """Whether this fit uses its parameter `cv`. If not, the core must take None for it."""
        return True

    def _fold_params(
        self, X: Data, training: _input.Training, observed: Observed, groups: Vector
    ) -> dict[str, Any]:
        """The rows of each fold, where `cv` is a splitter or row pairs."""
        cv = getattr(self, "cv", None)
        if "cv" not in self._rules or not lists_folds(cv):
            return {}
        if not self._cross_validates():
            return {"cv": None}
        if isinstance(X, Subset):
            X = _input.take_rows(X.table.X, X.rows)
        y = observed.target.values
        copies = (
            _core.copies(training, self._threads())
            if groups is None and ignores_order(cv)
            else None
        )
        pairs = row_pairs(
            among_rows(cv, observed.rows, _input.count_rows(X)),
            in_rows(X, observed.rows),
            y.classes[y.codes] if isinstance(y, CodedLabels) else y,
            in_rows(groups, observed.rows),
            random_state=getattr(self, "random_state", None),
            copies=copies,
        )
        return {"cv": {"given": [(train.tolist(), test.tolist()) for train, test in pairs]}}

    def _saved_folds(self) -> Any:
        """What the note says of a `cv` that is no number."""
        if not lists_folds(cv := getattr(self, "cv", None)):
            return None
        saved = saved_form(cv)
        # A model that by default has no folds loads with none, which cannot mislead.
        return None if "unsaved" in saved and self._defaults()["cv"] is None else saved

    def _host_params(self) -> dict[str, Any]:
        """The parameters of which the core keeps nothing, or not what the user asked for."""
        host = {
            name: checked(name, getattr(self, name), *rule) for name, rule in HOST_RULES.items()
        }
        if not is_integer(getattr(self, "random_state", 0)):
            host["random_state"] = None
        if self._drops_rows():
            host["missing"] = "drop"
        if self.formula is not None:
            roles = self._rules.keys() & {"offset", "exposure"}
            host |= {name: plain(getattr(self, name)) for name in sorted(roles)}
        return host

    def _training(
        self, X: Data, y: Vector, sample_weight: Vector = None, groups: Vector = None
    ) -> tuple[_input.Training, Note]:
        """The training data as the core takes them, and the note to `_adopt` the model with."""
        return self._read(_input.as_table(X), y, sample_weight, groups)[:2]

    def _read(
        self, X: Data, y: Vector, sample_weight: Vector, groups: Vector
    ) -> tuple[_input.Training, Note, Observed, _input.Schema]:
        note: Note = {"params": self._host_params()}
        _input.check_alignment(X=X, y=y, sample_weight=sample_weight, groups=groups)
        predictors = self._predictors(X)
        if getattr(y, "name", None) is not None and predictors.schema.named:
            refuse_target_as_predictor(X, y, predictors.schema.names)
        observed = self._observed(X, y, sample_weight, predictors)
        training, note["label_type"] = self._with_target(predictors, observed, groups)
        in_a_fold = self._fold.table is not None
        extras = {
            "cv": self._saved_folds(),
            "seen": rows_digest(training) if self._is_classifier() and not in_a_fold else None,
            "n_dropped": observed.n_dropped,
            "left_side": observed.target.scale,
            "training": {"target": self._target_name(y), "rows": training.n_live_rows},
        }
        note |= {key: value for key, value in extras.items() if value} | self._rows_note(observed)
        if not self._has_terms() and (formula := self._with_roles(X)) is not None:
            with numbered_as(observed.rows), self._job("Reading") as job:
                note["transformation"] = formula.learn(training, job.handle)
                training = _in_frame(training, note["transformation"], job)
        return training, note, observed, predictors.schema

    @on_snapshot
    def _training_again(
        self, X: Data, y: Vector, sample_weight: Vector = None, groups: Vector = None
    ) -> _input.Training:
        """The training data once more, read by the fitted schema."""
        return self._read_again(X, y, sample_weight, groups)[0]

    @on_snapshot
    def _read_again(
        self,
        X: Data,
        y: Vector,
        sample_weight: Vector = None,
        groups: Vector = None,
        framed: bool = True,
    ) -> tuple[_input.Training, Observed]:
        """As `_training_again`, with the rows that are used. Unless `framed`, in raw columns."""
        X = _input.as_table(X)
        _input.check_alignment(X=X, y=y, sample_weight=sample_weight, groups=groups)
        predictors = self._known_predictors(X)
        observed = self._observed(X, y, sample_weight, predictors, self._left_scale())
        training = self._with_target(predictors, observed, groups)[0]
        if framed and (transformation := self._fitted.transformation) is not None:
            with numbered_as(observed.rows), self._job("Reading") as job:
                training = _in_frame(training, transformation, job)
        return training, observed

    def _target_name(self, y: Vector) -> str | None:
        """The formula's left side, or the name of a Series."""
        formula = self._parsed()
        name = (formula and formula.response) or getattr(y, "name", None)
        return name if isinstance(name, str) and name else None

    def _rows_note(self, observed: Observed) -> Note:
        """What else the model's note must say of the rows that are used."""
        return {}

    def _known_predictors(self, X: Data) -> Predictors:
        """As `_predictors`, by the fitted schema."""
        schema, formula = self._schema, self._parsed()
        is_wider = formula is not None and not schema.named
        used = formula.used_columns(schema.names)[0] if formula and is_wider else None
        return Predictors(schema, self._matrix(X), used)

    def _with_target(
        self, predictors: Predictors, observed: Observed, groups: Vector
    ) -> tuple[_input.Training, str | None]:
        """The training data for a table that has been read, and the NumPy type of any labels."""
        rows = observed.rows
        if rows is not None and groups is not None:
            n_rows, n_groups = len(rows) + observed.n_dropped, _input.count_rows(groups)
            if n_groups != n_rows:
                raise ValueError(f"X has {n_rows} rows, but groups has {n_groups}")
        with numbered_as(rows):
            y = observed.target.values
            is_coded = isinstance(y, CodedLabels)
            target = y.as_target() if is_coded else _input.read_target(y, self._is_classifier())
            training = _input.Training(
                matrix=predictors.matrix
                if rows is None
                else _input.Picked.of(predictors.matrix, rows),
                schema=predictors.schema.with_classes(target.classes).for_core(),
                target=target.values,
                weights=observed.weights,
                groups=_input.read_groups(in_rows(groups, rows), len(target.values)),
            )
        return training, target.label_type


def _class_order(observed: Observed, training: _input.Training) -> list[Label]:
    """The classes that occur, in the order that the target declares; or else none."""
    declared = observed.target.levels or _input.declared_classes(observed.target.values)
    present = set(training.schema["classes"])
    return [label for label in declared if label in present]


def _in_classes(rows: _input.Training, training: _input.Training) -> _input.Training:
    """Validation rows with the codes that their classes have in training."""
    classes, own = training.schema["classes"], rows.schema["classes"]
    if not classes:
        return rows
    codes = {label: code for code, label in enumerate(classes)}
    if new := [label for label in own if label not in codes]:
        raise ValueError(f"y_val has the class {new[0]!r}, which y does not")
    recoded = np.array([codes[label] for label in own], np.uint32)[rows.target]
    return rows._replace(target=recoded, schema=rows.schema | {"classes": classes})


def _in_frame(training: _input.Training, step: _core.Transformation, job: Job) -> _input.Training:
    frame = frame_of(training.matrix, step, training.weights, job.handle)
    schema = step.schema() | {"classes": training.schema["classes"]}
    return training._replace(matrix=frame, schema=schema)


def rows_digest(training: _input.Training) -> list[int]:
    """The number of rows, and a checksum by which `calibrate` tells them from others."""
    vectors = [training.target]
    # One column of a sparse matrix costs as much as all of them.
    if not hasattr(training.matrix, "indptr"):
        vectors.append(_input.matrix_column(training.matrix, 0))
    checksum = 0
    for vector in vectors:
        checksum = _core.crc32(np.ascontiguousarray(vector).view(np.uint8), checksum)
    return [len(training.target), checksum]
