"""Words the library's errors for the command line, on one line each."""

import re
import sys

from .._input import CellError
from .._input.levels import FalseCategory, FalseCategoryError
from .._reports.report import listing

_NUMBER_CURE = (
    "say how it writes numbers with --decimal , or --thousands, or a missing value with --missing, "
    "or --drop it"
)
_CURES = {
    "dates": "give their spelling, as in --date-format '%d %b %Y'",
    "numbers": _NUMBER_CURE,
    "numbers and missing values": "name that with --missing",
    "amounts": "save it as plain numbers, with no symbol or unit, or --drop it",
    "ids": "leave it out with --drop",
    "codes": "if they are numbers, use --numeric",
    "ambiguous dates": "say which with --date-format, as '%d/%m/%Y' or '%m/%d/%Y'",
    "two-digit years": "say the earliest that they can mean, as in --first-year 1930",
}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
#: A formula's error quotes it, and points at the place from the line below.
_POINTER = re.compile(r"\n.*\n *\^+$")
_OPTIONS = {"sample_weight": "the --weights column", "categorical_features": "--categorical"}
_ARGUMENT = re.compile(rf"(?<!')\b({'|'.join(_OPTIONS)})\b")
#: The cures that the library gives as an argument, such as missing='impute'.
_PARAMETER = re.compile(r"""\b(set )?(missing|quantiles)=['"]?(impute|drop|True)['"]?""")


def say(message: str) -> None:
    """Writes one line, in which no text from a user's file can act on the terminal."""
    line = " ".join(part.strip() for part in message.splitlines() if part.strip())
    line = _CONTROL_CHARACTER.sub(lambda found: repr(found[0])[1:-1], line)
    print(f"sapwood: {line}", file=sys.stderr)


def false_category(found: FalseCategory, otherwise: str) -> str:
    return (
        f"column {found.column!r} is text that {found.evidence}: {_CURES[found.holds]}; "
        f"if it holds {otherwise}"
    )


def _as_option(found: re.Match[str]) -> str:
    return f"{'pass ' if found[1] else ''}--set {found[2]}={found[3]}"


def describe(error: Exception) -> str:
    if isinstance(error, FalseCategoryError):
        faults = [false_category(one, "categories, use --categorical") for one in error.found]
        others = [repr(one.column) for one in error.found[3:]]
        return ". And ".join(faults[:3] + ([f"so are {listing(others)}"] if others else []))
    if isinstance(error, CellError):
        # People count a file's records from 1.
        error = error.with_row(error.row + 1)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return str(error) or "there is not enough memory"
    message = _PARAMETER.sub(_as_option, _POINTER.sub("", str(error)))
    message = _ARGUMENT.sub(lambda found: _OPTIONS[found[0]], message)
    return (
        message
        if isinstance(error, ValueError | TypeError | ImportError)
        else f"{type(error).__name__}: {message}"
    )
