"""What an estimator with a `formula` reads of a table. The core parses and evaluates the text."""

from dataclasses import dataclass

import numpy as np

from .. import _core, _input
from .. import _parameters as p
from .._types import Data, Vector
from .estimator import Estimator
from .fitted import Note

FORMULA: p.Rule = (
    p.Form("text such as 'y ~ a + b'", lambda value: isinstance(value, str), str),
    p.NONE,
)

#: A model has at least one column, so one whose formula names none gets this, which it never reads.
NO_COLUMN = "(none)"

#: NumPy's logarithm can differ from the core's in the last digits, or in float32 from the seventh.
_SAME_RESPONSE = 1e-6


@dataclass(kw_only=True, eq=False, repr=False)
class WithFormula(Estimator):
    formula: str | None = None

    def _parsed(self) -> _core.Formula | None:
        text = p.checked("formula", self.formula, *FORMULA)
        return None if text is None else _core.Formula(text)

    def _training(
        self, X: Data, y: Vector, sample_weight: Vector = None, groups: Vector = None
    ) -> tuple[_input.Training, Note]:
        if (formula := self._parsed()) is None:
            return super()._training(X, y, sample_weight, groups)
        _input.check_alignment(X=X, y=y, sample_weight=sample_weight, groups=groups)
        params = self._host_params()
        table, declared = _used_columns(formula, X, params["categorical_features"])
        plain = self._snapshot().set_params(formula=None, categorical_features=declared)
        training, note = plain._training(table, y, sample_weight, groups)
        return training, note | {"params": params}

    def _encode(self, X: Data, schema: _input.Schema) -> _input.Matrix:
        if schema.named and schema.names == [NO_COLUMN]:
            return np.zeros((_input.open_table(X).n_rows, 1))
        return super()._encode(X, schema)

    def _target_from(self, X: Data, y: Vector) -> Vector:
        formula = self._parsed()
        if formula is None or formula.response is None:
            if formula is not None and y is None:
                raise ValueError("the formula has no left side, so it requires y to be passed")
            return y
        source = _input.open_table(X)
        if y is not None and not source.positions.keys() >= set(formula.response_names):
            if formula.response_column is None:
                raise ValueError(
                    f"X lacks the columns of the formula's left side, {formula.response}: add them "
                    "and leave y out, or pass its values as y and drop the left side"
                )
            return y
        left = self._left_side(formula, source)
        if y is not None and not self._are_same(left, y):
            raise ValueError(f"y is not the formula's left side, {formula.response}: leave y out")
        return left

    def _left_side(self, formula: _core.Formula, source: _input.Source) -> Vector:
        positions = formula.response_columns(source.all_names())
        if formula.response_column is not None:
            return source.raw_column(positions[0])
        columns = {source.name(position): source.column(position) for position in positions}
        described = [_input.describe(name, column) for name, column in columns.items()]
        values = formula.response_values([column.values for column in columns.values()], described)
        return values.astype(bool) if formula.response_is_boolean else values

    def _are_same(self, left: Vector, y: Vector) -> bool:
        if self._is_classifier():
            first, second = (
                classes[codes] for classes, codes in map(_input.read_labels, (left, y))
            )
            return bool(first.tolist() == second.tolist())
        first, second = _input.read_values(left), _input.read_values(y)
        margin = _SAME_RESPONSE * np.abs(first).max(initial=0)
        return len(first) == len(second) and bool((np.abs(first - second) <= margin).all())


def _used_columns(
    formula: _core.Formula, X: Data, categorical: _input.Declared
) -> tuple[Data, _input.Declared]:
    """The table to learn from, and which of its columns are declared categorical."""
    source = _input.open_table(X)
    names = source.all_names()
    positions, factors = formula.used_columns(names)
    # Declared, a factor keeps a rare level in every fold, and may hold text that looks numeric.
    numbers = [at for at in factors if source.column(at).kind in ("number", "text")]
    declared = _input.declared_positions(source, categorical).union(numbers)
    if source.names is None:
        # A bare matrix is read by position, so it has to keep its width.
        return source, sorted(declared)
    if not positions:
        return {NO_COLUMN: np.zeros(source.n_rows)}, None
    return _input.Selection(source, positions), [names[at] for at in declared & {*positions}]
