"""Gives each warning once, however many fits gave it."""

import functools
import re
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from .._base.warnings import Caught, recording
from .._input import warn_user

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_NUMBER = re.compile(r"\b\d[\d.,]*(e[+-]?\d+)?")
#: Fits word one trouble with their own counts and terms, so it is known by its first words.
_OPENING_WORDS = 8


def warn_once(caught: Iterable[Caught], owner: str | None = None) -> None:
    """In its latest wording, which is that of the fit to all the rows if there is one."""
    distinct = {
        (one.category, *_NUMBER.sub("", one.message).split()[:_OPENING_WORDS]): one
        for one in caught
    }
    for message, category in distinct.values():
        warn_user(message if owner is None else f"{owner}: {message}", category)


def warning_once(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For a function that fits many models."""

    @functools.wraps(function)
    def run(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with recording() as caught:
            result = function(*arguments, **options)
        warn_once(caught)
        return result

    return run
