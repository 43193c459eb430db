"""Finds the row that names the columns, and matches names to it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._core import folded
from ..._reports.report import count, listing
from .files import File

#: How far down a file its header is looked for.
MAX_ROWS_SEARCHED = 1000
_MAX_NOTES = 20
#: What a column with no name is called.
UNNAMED = re.compile(r"column\d+")


@dataclass(frozen=True)
class Wanted:
    """What a command knows of a file before it is read."""

    #: The header is the first row that has most of these.
    columns: Sequence[str]
    #: What the columns of a file with no header may be. It is told by their number.
    layouts: Sequence[Sequence[str]] = ()


class Row(NamedTuple):
    cells: list[str]
    #: From 1.
    first_line: int
    last_line: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell.strip()]


def find_header(rows: Sequence[Row], wanted: Wanted) -> Row | None:
    """The first of the rows, none of them empty, that names most of the wanted columns."""
    keys = {name for name in wanted.columns if not UNNAMED.fullmatch(name)}
    doubtful = None
    for at, row in enumerate(rows):
        if _names_most(row, keys):
            # A title may hold a column's name too, but it is narrower than the table.
            is_full = all(len(below.cells) <= len(row.cells) for below in rows[at + 1 : at + 2])
            if is_full and len(row.filled) > 1:
                return row
            doubtful = doubtful or row
    return doubtful


def _names_most(row: Row, keys: set[str]) -> bool:
    half = len(keys) / 2
    if len(row.cells) <= half:
        return False
    return len(keys.intersection(row.cells)) > half or (
        len(set(map(folded, keys)).intersection(map(folded, row.cells))) > half
    )


def widest_row(rows: Sequence[Row]) -> Row:
    """What stands for the header if no row has the wanted names, so that an error can list it."""
    return max(rows, key=lambda row: (2 * len(row.filled) >= len(row.cells), len(row.cells)))


def refuse_records_above(header: Row, rows: Sequence[Row], file: File) -> None:
    """A title and notes may be passed over, but not another table."""
    above = [row for row in rows if row.first_line < header.first_line]
    names = set(map(folded, header.filled)) if above else set()
    n_of_width = Counter(len(row.filled) for row in above)
    for row in above:
        width = len(row.filled)
        is_header = width > 1 and 2 * len(names & set(map(folded, row.filled))) >= width
        # Notes come as sentences, or as pairs of a name and a value.
        is_table = n_of_width[width] > (2 if width > 2 else _MAX_NOTES)
        if (is_table and width > 1) or (is_header and n_of_width[width] > 1):
            raise ValueError(
                f"{file} seems to hold another table from line {row.first_line}, above the header "
                f"in line {header.first_line}: save each as a file of its own, or pass over the "
                f"first with --skip {header.first_line - 1}"
            )


def column_names(cells: Sequence[str], file: File) -> list[str]:
    names = [cell if cell.strip() else f"column{at}" for at, cell in enumerate(cells)]
    if twice := [repr(name) for name, n in Counter(names).items() if n > 1]:
        raise ValueError(f"{file} has more than one column named {listing(twice)}: rename them")
    return names


def names_by_position(width: int, wanted: Wanted, file: File) -> list[str]:
    """For a file with no header."""
    if not wanted.layouts:
        return column_names([""] * width, file)
    for layout in wanted.layouts:
        if len(layout) == width:
            return list(layout)
    widths = " or ".join(map(str, sorted({len(layout) for layout in wanted.layouts})))
    raise ValueError(
        f"{file} has {count(width, 'column')} and no header, but the model knows files of {widths}"
    )


def find_columns(wanted: Sequence[str], names: Sequence[str], file: File) -> list[str]:
    """Each exact name, or else the only one that has it in another case or spacing."""
    exact = set(names)
    if exact.issuperset(wanted):
        return list(wanted)
    # A column that is wanted by its exact name cannot stand in for another too.
    similar: dict[str, list[str]] = {}
    for name in exact.difference(wanted):
        similar.setdefault(folded(name), []).append(name)
    found = [[name] if name in exact else similar.get(folded(name), []) for name in wanted]
    claims = Counter(own[0] for own in dict(zip(wanted, found, strict=True)).values() if own)
    absent = [
        repr(name)
        for name, own in zip(wanted, found, strict=True)
        if len(own) != 1 or claims[own[0]] > 1
    ]
    if absent:
        has = listing([repr(name) for name in names], 20)
        raise ValueError(
            f"{file} has no column {listing(absent)}; it has {has}{_hint(names, file)}"
        )
    return [own[0] for own in found]


def _hint(names: Sequence[str], file: File) -> str:
    if file.format == "parquet":
        return ""
    if any(re.fullmatch(r"[-+]?\d*[.,]?\d+", name) for name in names):
        return "; if that is a record, use --no-header, which names them column0, column1, ..."
    if file.format == "workbook":
        return "; see --sheet"
    return "; see --separator, which may be 'whitespace', and --skip" if len(names) <= 2 else ""
