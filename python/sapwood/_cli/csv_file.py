"""One CSV file as DuckDB sees it. DuckDB finds the separator, the types and the date spelling."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import duckdb

from .._core import MISSING_SPELLINGS, folded
from .._reports.report import listing

#: No booleans, so that "yes" comes back as "yes"; no times of day, which no model takes.
_TYPES = ["BIGINT", "DOUBLE", "DATE", "TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"]
#: "None" is more often a real level, and no common program writes it for a missing number.
DEFAULT_MISSING = sorted(set(MISSING_SPELLINGS) - {"None"})
_MAX_ROWS_ABOVE_HEADER = 20
_ROWS_FOR_HEADER = 100
_NO_MARK = "(empty)"
#: Twice the longest line that DuckDB takes. It holds several, and its own are of 32 MB.
_BUFFER_BYTES = 1 << 22
#: The orders in which people write the parts of a date.
_DATE_ORDERS = ("dmy", "mdy", "ymd")
_TIME_PART = re.compile(r"%-?[HIMSXc]")
_DATE_PART = re.compile(r"%[dmyY]")


@dataclass(frozen=True)
class ReadOptions:
    """What the user has said of the files. None leaves it to DuckDB."""

    separator: str | None = None
    encoding: str = "utf-8"
    decimal: str = "."
    thousands: str | None = None
    date_format: str | None = None
    missing: Sequence[str] = ()
    skip: int | None = None

    @property
    def missing_texts(self) -> list[str]:
        return sorted({"", *(self.missing or DEFAULT_MISSING)})


class _Sniffed(NamedTuple):
    columns: list[dict[str, str]]
    date_format: str | None
    time_format: str | None
    separator: str
    n_skipped: int
    quote: str
    escape: str


def quoted(name: str) -> str:
    """A column's name in SQL."""
    return '"' + name.replace('"', '""') + '"'


def find_name(name: str, names: Sequence[str]) -> str | None:
    """The column of this name, or else the only one that has it in another case or spacing."""
    if name in names:
        return name
    similar = [other for other in names if folded(other) == folded(name)]
    return similar[0] if len(similar) == 1 else None


class CsvFile:
    """`key` is a column that the header must have. Types are judged on `n_sampled` rows, or all."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        path: str,
        options: ReadOptions,
        key: str | None,
        n_sampled: int | None,
    ) -> None:
        self._connection = connection
        self._given_spelling = options.date_format
        has_time = _TIME_PART.search(options.date_format or "")
        given = {
            "path": path,
            "header": True,
            "delim": options.separator,
            "skip": options.skip,
            "decimal_separator": options.decimal,
            "thousands": options.thousands,
            "timestampformat" if has_time else "dateformat": options.date_format,
            # DuckDB would drop a record that begins with "#".
            "comment": "",
            "nullstr": [space + text for text in options.missing_texts for space in ("", " ")],
            "auto_type_candidates": _TYPES,
        }
        self._settings: dict[str, Any] = {
            name: value for name, value in given.items() if value is not None
        }
        header = self._find_header(key, options.skip)
        if header:
            self._settings |= {"delim": header.separator, "skip": header.n_skipped}
        self._settings["sample_size"] = n_sampled or -1
        try:
            sniffed = self._sniff()
        except duckdb.InvalidInputException:
            if header:
                self._raise_at_first_bad_line(header)
            raise
        if n_sampled is not None:
            # A sample that shows no quoting says nothing of the rows after it.
            marks = {"quote": sniffed.quote, "escape": sniffed.escape}
            self._settings |= {
                name: '"' if mark == _NO_MARK else mark for name, mark in marks.items()
            }
        #: Each column's type in DuckDB.
        self.types = {column["name"]: column["type"] for column in sniffed.columns}
        #: By type. DuckDB reads ISO's in all its forms, so that is left out.
        self._spellings = {
            kind: spelling
            for kind, spelling in (
                ("DATE", sniffed.date_format),
                ("TIMESTAMP", sniffed.time_format),
            )
            if spelling and not spelling.startswith("%Y-%m-%d")
        }

    def _call(self, function: str, settings: dict[str, Any]) -> str:
        named = (f", {quoted(name)} = ${name}" for name in settings if name != "path")
        return f"{function}($path{''.join(named)})"

    def _sniff(self, **more: Any) -> _Sniffed:
        settings = self._settings | more
        facts = "Columns, DateFormat, TimestampFormat, Delimiter, SkipRows, Quote, Escape"
        query = f"SELECT {facts} FROM {self._call('sniff_csv', settings)}"
        return _Sniffed(*self._connection.execute(query, settings).fetchall()[0])

    def _find_header(self, key: str | None, skip: int | None) -> _Sniffed | None:
        """DuckDB passes over a title, but not if a spreadsheet has padded it to the full width.

        One ragged row misleads it too, so the later attempts overlook such rows.
        """
        skips = range(_MAX_ROWS_ABOVE_HEADER + 1) if skip is None else [skip]
        for more in [{}, *({"skip": n, "ignore_errors": True} for n in skips)] if key else ():
            with contextlib.suppress(duckdb.InvalidInputException):
                sniffed = self._sniff(sample_size=_ROWS_FOR_HEADER, **more)
                names = [column["name"] for column in sniffed.columns]
                if key and find_name(key, names) and sniffed.n_skipped <= max(skips):
                    return sniffed
        return None

    def _raise_at_first_bad_line(self, header: _Sniffed) -> None:
        """The sniffer only says that it has failed; the reader says where."""
        settings = {name: self._settings[name] for name in ("path", "header", "delim", "skip")}
        settings["columns"] = {column["name"]: "VARCHAR" for column in header.columns}
        settings["auto_detect"] = False
        query = f"SELECT count(COLUMNS(*)) FROM {self._call('read_csv', settings)}"
        self._connection.execute(query, settings).fetchall()

    def typed(self, as_text: Sequence[str]) -> duckdb.DuckDBPyRelation:
        """Every column in the type that it seems to have. Text is trimmed, in one Unicode form."""
        types = self.types | dict.fromkeys(as_text, "VARCHAR")
        self._refuse_ambiguous_dates([name for name in types if types[name] != "VARCHAR"])
        expressions = [
            f"nullif(nfc_normalize(trim({quoted(name)})), '') AS {quoted(name)}"
            if kind == "VARCHAR"
            else quoted(name)
            for name, kind in types.items()
        ]
        names = {"DATE": "dateformat", "TIMESTAMP": "timestampformat"}
        formats = {names[kind]: spelling for kind, spelling in self._spellings.items()}
        return self._select(expressions, self._settings | formats | {"types": types})

    def verbatim(self, names: Sequence[str], dates: Sequence[int]) -> duckdb.DuckDBPyRelation:
        """These columns as the file has them, but those at the positions `dates` as ISO text."""
        self._refuse_ambiguous_dates([names[position] for position in dates])
        expressions = list(map(quoted, names))
        for position in dates:
            column = expressions[position]
            if spelling := self._given_spelling or self._spellings.get(self.types[names[position]]):
                parsed = f"try_strptime(trim({column}), {duckdb.ConstantExpression(spelling)})"
                expressions[position] = f"coalesce({parsed}::VARCHAR, {column})"
        as_text = {"types": dict.fromkeys(self.types, "VARCHAR"), "nullstr": ""}
        return self._select(expressions, self._settings | as_text | {"buffer_size": _BUFFER_BYTES})

    def _select(self, expressions: list[str], settings: dict[str, Any]) -> duckdb.DuckDBPyRelation:
        """An empty row is not a record."""
        is_filled = " OR ".join(
            f"trim({quoted(name)}) <> ''" if kind == "VARCHAR" else f"{quoted(name)} IS NOT NULL"
            for name, kind in settings["types"].items()
        )
        source = self._call("read_csv", settings)
        query = f"SELECT {', '.join(expressions)} FROM {source} WHERE {is_filled}"
        return self._connection.sql(query, params=settings)

    def _refuse_ambiguous_dates(self, used: list[str]) -> None:
        """DuckDB would take 01/02/2024 for the first of February without a word."""
        for kind, spelling in self._spellings.items():
            if self._given_spelling or not any(self.types[name] == kind for name in used):
                continue
            # A file has one spelling, so any column can settle it.
            names = [name for name in self.types if self.types[name] == kind]
            examples = {
                rival: example
                for rival in _rivals(spelling)
                if (example := self._read_both_ways(names, spelling, rival))
            }
            if examples:
                choices = " or ".join(f"'{one}'" for one in (spelling, *examples))
                raise ValueError(
                    f"the dates in {listing(list(map(repr, names)))}, such as "
                    f"{min(examples.values())!r}, can be read in more than one way: say "
                    f"--date-format {choices}"
                )

    def _read_both_ways(self, names: list[str], spelling: str, rival: str) -> str | None:
        """A text that means another date in the rival spelling, if all can be read in that."""
        settings = self._settings | {"types": dict.fromkeys(self.types, "VARCHAR")}
        query = f"""
            SELECT min(text) FILTER (first <> second), bool_and(second IS NOT NULL)
            FROM (
                SELECT
                    text,
                    try_strptime(text, $found) AS first,
                    try_strptime(text, $rival) AS second
                FROM (
                    SELECT unnest([{", ".join(map(quoted, names))}]) AS text
                    FROM {self._call("read_csv", settings)}
                )
            )
            WHERE first IS NOT NULL
        """
        spellings = {"found": spelling, "rival": rival}
        example, fits_all = self._connection.execute(query, settings | spellings).fetchall()[0]
        return str(example) if example and fits_all else None


def _rivals(spelling: str) -> Iterator[str]:
    """The spelling with its day, month and year in the other orders that people use."""
    parts = {part[1].lower(): part for part in _DATE_PART.findall(spelling)}
    if len(parts) == 3:
        layout = _DATE_PART.sub("{}", spelling)
        for order in _DATE_ORDERS:
            # A year of four digits shows where it is.
            is_possible = parts["y"] == "%y" or order.index("y") == list(parts).index("y")
            if is_possible and list(order) != list(parts):
                yield layout.format(*(parts[letter] for letter in order))
