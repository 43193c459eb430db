"""What the user has said of how files are written. A model keeps it."""

import shlex
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

from ... import _input


@dataclass(frozen=True)
class ReadSettings:
    """Each field is an option of that name. It is None or empty if that was not given."""

    separator: str | None = None
    quote: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | None = None
    skip: int | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    first_year: int | None = None
    missing: Sequence[str] = ()

    @property
    def notation(self) -> _input.Notation:
        return _input.Notation(
            decimal=self.decimal,
            thousands=self.thousands,
            missing=tuple(self.missing) or None,
            date_format=self.date_format,
            first_year=self.first_year,
        )

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, (), [])}

    def to_keep(self) -> dict[str, Any]:
        """A title's length belongs to one file: skipping as much of another could lose records."""
        return replace(self, skip=None).given()

    def inherited_from(self, kept: dict[str, Any]) -> Self:
        """Those of a model's settings that these do not override."""
        names = {one.name for one in fields(self)} - self.given().keys()
        # A saved mark gives way if it is now the other kind of mark.
        for name, other in (("decimal", self.thousands), ("thousands", self.decimal)):
            if kept.get(name) == other:
                names.discard(name)
        return type(self)(**{name: value for name, value in kept.items() if name in names})

    def with_defaults(self, others: Self) -> Self:
        return replace(others, **self.given())

    def as_options(self) -> str:
        words = []
        for name, value in self.given().items():
            if isinstance(value, bool):
                words.append(f"--{name}" if value else f"--no-{name}")
                continue
            for one in value if name == "missing" else [value]:
                words += [f"--{name.replace('_', '-')}", str(one)]
        return shlex.join(words)
