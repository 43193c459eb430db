"""Everything that `fit` leaves in an estimator."""

from typing import Any, Self, TypeAlias

from .. import _core, _input

#: What only Python needs of a model, and keeps in its file. `params` comes first, and then
#: `label_type`. Where they apply it has `cv`, if that is no number; `seen`, a classifier's digest
#: of its rows; `n_dropped`; `left_side`, the scale of a formula's target; `validated`; and
#: `calibration`.
Note: TypeAlias = dict[str, Any]


class Fitted:
    """It never changes: `fit` replaces it whole."""

    def __init__(self, model: _core.Model, note: Note) -> None:
        self.model = model
        self.note = note
        if (width := model.plain_width()) is None:
            self.schema = _input.Schema(**model.schema())
        else:
            self.schema = _input.Schema(width, False, model.classes())
        #: A formula's step, for a model that has no terms, and the columns that it makes.
        self.transformation = model.transformation()
        self.frame_schema = self.schema
        if self.transformation is not None:
            self.frame_schema = _input.Schema(**self.transformation.schema())
        self.classes = _input.typed_labels(self.schema.classes, note.get("label_type"))

    def __sizeof__(self) -> int:
        return self.model.__sizeof__()

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # Only the model file's bytes and plain values, so that a pickle outlives our classes.
        return tuple, ([self.model, self.note],)
