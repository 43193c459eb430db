"""Reads a linear hypothesis, such as "(a + b) / 2 = c", whose names may hold any characters."""

import ast
import re

import numpy as np

from .._reports.report import listing
from .._types import Floats


def parse_hypothesis(text: str, names: list[str]) -> Floats:
    """The left side less the right: a weight for each of the `names`, and last a constant."""
    if not isinstance(text, str):
        raise TypeError(f"a contrast is text such as 'a - b', not {text!r}")
    # Each name that occurs becomes one of Python's, the longest first. Its grammar does the rest.
    positions = {name: at for at, name in enumerate(names) if name in text}
    spellings = "|".join(map(re.escape, sorted(positions, key=len, reverse=True))) or "(?!)"
    pattern = rf"(?<![\w.])(`?)({spellings})\1(?![\w.])"
    code = re.sub(pattern, lambda found: f" term_{positions[found[2]]} ", text)
    terms = {f"term_{at}": at for at in positions.values()}
    try:
        left, *right = (
            _linear_form(ast.parse(side.strip(), mode="eval").body, terms, len(names))
            for side in re.split("==?", code, maxsplit=1)
        )
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
        raise ValueError(
            f"the contrast {text!r} must add up multiples of coefficients, as in '2 * a - b = 1'; "
            f"they are {listing(names)}"
        ) from None
    form: Floats = left - sum(right)
    if not (form[:-1].any() and np.isfinite(form).all()):
        raise ValueError(f"the contrast {text!r} leaves no coefficient to test")
    return form


def _linear_form(node: ast.expr, terms: dict[str, int], n_terms: int) -> Floats:
    form = np.zeros(n_terms + 1)
    match node:
        case ast.Name(name) if name in terms:
            form[terms[name]] = 1
            return form
        case ast.Constant(int() | float() as number):
            form[-1] = number
            return form
        case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
            return _linear_form(operand, terms, n_terms) * (-1 if isinstance(sign, ast.USub) else 1)
        case ast.BinOp(left, operator, right):
            first, second = (_linear_form(side, terms, n_terms) for side in (left, right))
            match operator:
                case ast.Add():
                    return first + second
                case ast.Sub():
                    return first - second
                case ast.Mult() if not first[:-1].any():
                    return second * float(first[-1])
                case ast.Mult() if not second[:-1].any():
                    return first * float(second[-1])
                case ast.Div() if not second[:-1].any():
                    return first * (1 / float(second[-1]))
    raise ValueError("not linear")
