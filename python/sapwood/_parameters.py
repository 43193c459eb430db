"""Rules for parameters: what each may be, and how it is written for the core and read back."""

import inspect
import math
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np

from ._types import Seed

_HUGE = 2**62


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class Form:
    """One form that a parameter can take. In the core it is `{tag: value}`, or bare with no tag."""

    description: str
    accepts: Callable[[Any], bool]
    encode: Callable[[Any], Any] = _same
    decode: Callable[[Any], Any] = _same
    tag: str | None = None


Rule = tuple[Form, ...]


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it holds."""
    return value.item() if isinstance(value, np.generic) else value


def is_integer(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def integer(least: int, tag: str | None = None) -> Form:
    return Form(
        f"an integer of at least {least}",
        lambda value: is_integer(value) and value >= least,
        lambda value: min(int(value), _HUGE),
        tag=tag,
    )


def real(least: float, most: float = math.inf) -> Form:
    bounds = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
    return Form(f"a number {bounds}", lambda v: _is_real(v) and least <= v <= most, float)


def one_of(*options: str) -> Form:
    description = ", ".join(map(repr, options))
    return Form(description, lambda value: isinstance(value, str) and value in options, str)


def _is_weight(value: Any) -> bool:
    return _is_real(value) and bool(value >= 0)


NONE = Form("None", lambda value: value is None)
BOOLEAN = Form("True or False", lambda value: isinstance(value, bool | np.bool_), bool)
LABEL = Form("a class label", lambda value: isinstance(plain(value), str | int | float), plain)
LEVEL = Form("a number between 0 and 1", lambda value: _is_real(value) and 0 < value < 1, float)
FRACTION = Form(
    "a fraction in (0, 1]",
    lambda value: _is_real(value) and not is_integer(value) and 0 < value <= 1,
    float,
    tag="fraction",
)
BY_LABEL = Form(
    "a mapping from label to a number of at least 0",
    lambda value: (
        isinstance(value, Mapping)
        and all(LABEL.accepts(label) and _is_weight(number) for label, number in value.items())
    ),
    lambda value: [(plain(label), float(number)) for label, number in value.items()],
    dict,
    tag="by_label",
)
IN_ORDER = Form(
    "a sequence of numbers of at least 0",
    lambda value: (
        not isinstance(value, Mapping) and np.ndim(value) == 1 and all(map(_is_weight, value))
    ),
    lambda value: [float(number) for number in value],
    tag="in_order",
)


def draw_seed(random_state: Seed) -> int:
    """A seed for the core. As in scikit-learn, None draws from NumPy's global generator."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_HUGE))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(_HUGE, dtype=np.int64))
    return int(random_state)


RANDOM_STATE: Rule = (
    Form(
        "an integer from 0 to 2**64 - 1, a NumPy generator or None",
        lambda value: (
            (is_integer(value) and 0 <= value < 2**64)
            or isinstance(value, np.random.RandomState | np.random.Generator | None)
        ),
        draw_seed,
    ),
)
N_JOBS: Rule = (
    Form("an integer up to 1024 other than 0", lambda v: is_integer(v) and 0 < abs(v) <= 1024, int),
    NONE,
)
PROGRESS: Rule = (one_of("auto"), BOOLEAN)
#: Rows are dropped before the core sees them.
MISSING: Rule = (one_of("error", "impute"), replace(one_of("drop"), encode=lambda _: "error"))
CLASS_WEIGHT: Rule = (one_of("balanced"), BY_LABEL, NONE)


def checked(name: str, value: Any, *rule: Form) -> Any:
    """The value as the core takes it, or an error that says what it may be."""
    for form in rule:
        if form.accepts(value):
            return {form.tag: form.encode(value)} if form.tag else form.encode(value)
    allowed = " or ".join(form.description for form in rule)
    raise ValueError(f"{name} must be {allowed}, not {value!r}")


def decoded(value: Any, rule: Rule) -> Any:
    """The inverse of `checked`."""
    for form in rule:
        if isinstance(value, dict) and form.tag in value:
            return form.decode(value[form.tag])
    return value


@cache
def _constructor_defaults(cls: type) -> dict[str, Any]:
    return {name: p.default for name, p in inspect.signature(cls).parameters.items()}


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


class Parameterised:
    """scikit-learn's protocol for the arguments of a constructor."""

    def _defaults(self) -> dict[str, Any]:
        cls: type = type(self)
        return _constructor_defaults(cls)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name.

        Parameters
        ----------
        deep : bool, default True
            Whether to add those of inner estimators, as `outer__inner`.
        """
        params = {name: getattr(self, name) for name in self._defaults()}
        for name, inner in list(params.items()):
            if deep and _is_estimator(inner):
                params |= {f"{name}__{key}": value for key, value in inner.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Changes parameters, and returns this object. They take effect at the next `fit`.

        Parameters
        ----------
        **params
            The new values, under the names that `get_params` gives.
        """
        known = self._defaults()
        for key in params:
            if key.partition("__")[0] not in known:
                owner = type(self).__name__
                raise ValueError(f"{owner} has no parameter {key!r}; it has {', '.join(known)}")
        for key in sorted(params, key=lambda key: "__" in key):
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: params[key]})
            else:
                setattr(self, name, params[key])
        return self

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, default in self._defaults().items()
            if repr(getattr(self, name)) != repr(default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"
