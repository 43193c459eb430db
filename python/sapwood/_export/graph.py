"""Builds an ONNX graph from expressions that read like NumPy's."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._types import Floats

try:
    import onnx
    from onnx import helper, numpy_helper
except ImportError as error:
    raise ImportError('exporting needs onnx: pip install "sapwood[onnx]"') from error

ML_DOMAIN = "ai.onnx.ml"
#: The oldest in which trees work in float64.
_OPSETS = {"": 21, ML_DOMAIN: 5}
_IR_VERSION = 10
#: The name of the first dimension of every input and output.
_ROWS = "rows"


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. A Python number beside it is a constant of its own Python type."""

    graph: "Graph"
    name: str

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.node(operator, self, *others, **attributes)

    def __add__(self, other: Any) -> "Value":
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.apply("Sub", other)

    def __rsub__(self, other: Any) -> "Value":
        return self.graph.node("Sub", other, self)

    def __mul__(self, other: Any) -> "Value":
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.apply("Div", other)

    def __rtruediv__(self, other: Any) -> "Value":
        return self.graph.node("Div", other, self)

    def __floordiv__(self, other: float) -> "Value":
        return (self / other).apply("Floor")

    def __mod__(self, other: float) -> "Value":
        return self - self // other * other

    def __neg__(self) -> "Value":
        return self.apply("Neg")

    def __lt__(self, other: Any) -> "Value":
        return self.apply("Less", other)

    def __gt__(self, other: Any) -> "Value":
        return self.apply("Greater", other)

    def __ge__(self, other: Any) -> "Value":
        return self.apply("GreaterOrEqual", other)

    def exp(self) -> "Value":
        return self.apply("Exp")

    def log(self) -> "Value":
        return self.apply("Log")

    def is_nan(self) -> "Value":
        return self.apply("IsNaN")

    def choose(self, if_true: Any, if_false: Any) -> "Value":
        return self.apply("Where", if_true, if_false)

    def clipped(self, low: float, high: float) -> "Value":
        """Unlike `Clip`, it keeps NaN in every runtime."""
        return (self < low).choose(low, (self > high).choose(high, self))

    def cast(self, dtype: Any) -> "Value":
        return self.apply("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def look_up(self, table: Any) -> "Value":
        """The table's entries or rows at these positions."""
        return self.graph.node("Gather", table, self)

    def as_column(self) -> "Value":
        return self.apply("Unsqueeze", [1])

    def column(self, position: int) -> "Value":
        return self.apply("Gather", position, axis=1)

    def row_sums(self) -> "Value":
        """As a column."""
        return self.apply("ReduceSum", [1])


class Graph:
    def __init__(self, taken: set[str]) -> None:
        """`taken` has the names of the inputs, which no other tensor may have."""
        self._taken = taken
        self._n_names = 0
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def _free(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        return name

    def _new_name(self) -> str:
        self._n_names += 1
        return self._free(f"_{self._n_names}")

    def input(self, name: str, dtype: Any, description: str) -> Value:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, [_ROWS], description))
        return Value(self, name)

    def output(self, name: str, value: Value, dtype: Any, *widths: int) -> None:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._nodes.append(helper.make_node("Identity", [value.name], [self._free(name)]))
        self._outputs.append(
            helper.make_tensor_value_info(self._free(name), kind, [_ROWS, *widths])
        )

    def constant(self, value: Any) -> Value:
        self._constants.append(numpy_helper.from_array(np.asarray(value), self._new_name()))
        return Value(self, self._constants[-1].name)

    def node(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> Value:
        """An attribute that is an array becomes a tensor."""
        names = [(one if isinstance(one, Value) else self.constant(one)).name for one in inputs]
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in attributes.items()
        }
        name = self._new_name()
        self._nodes.append(helper.make_node(operator, names, [name], domain=domain, **attributes))
        return Value(self, name)

    def side_by_side(self, matrices: list[Value]) -> Value:
        return self.node("Concat", *matrices, axis=1)

    def model(self, name: str, version: str, properties: dict[str, str]) -> onnx.ModelProto:
        model = helper.make_model(
            helper.make_graph(self._nodes, name, self._inputs, self._outputs, self._constants),
            opset_imports=[helper.make_opsetid(*pair) for pair in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="sapwood",
            producer_version=version,
        )
        helper.set_model_props(model, properties)
        return model


def last_at_or_below(rising: Floats, values: Value) -> Value:
    """A binary search, unrolled. No value is below the first entry."""
    n_steps = max(math.ceil(math.log2(len(rising))), 1)
    padded = values.graph.constant(np.append(rising, [np.inf] * (2**n_steps - len(rising))))
    found = values.graph.constant(0)
    for power in reversed(range(n_steps)):
        further = found + 2**power
        found = (values >= further.look_up(padded)).choose(further, found)
    return found
