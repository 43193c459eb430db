"""Gives each warning once, however many fits gave it."""

import functools
from collections.abc import Callable, Iterable
from typing import ParamSpec, TypeVar

from .._base.warnings import Caught, recording, relay

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def warn_once(caught: Iterable[Caught], owner: str | None = None) -> None:
    """In its latest wording, which is that of the fit to all the rows if there is one.

    Fits word one trouble with their own counts and terms, so it is known by the line of code that
    raised it.
    """
    for one in {(one.category, one.origin): one for one in caught}.values():
        if owner is not None:
            one = one._replace(message=f"{owner}: {one.message}", origin=f"{owner}: {one.origin}")
        relay(one)


def warning_once(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """For a function that fits many models."""

    @functools.wraps(function)
    def run(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
        with recording() as caught:
            result = function(*arguments, **options)
        warn_once(caught)
        return result

    return run
