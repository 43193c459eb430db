"""The options that several commands share. Each group reaches its command as one object."""

import functools
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeAlias

import click
import webencodings

from .csv_file import ReadOptions
from .training import Roles

Command: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Command], Command]


def _group(name: str, kind: Any, *options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            own = {one.name: given.pop(one.name) for one in fields(kind) if one.name in given}
            command(**given, **{name: kind(**own)})

        decorated: Command = run
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate


def _check_encoding(_: click.Context, __: click.Parameter, label: str) -> str:
    # The web's list of names lacks some of Python's spellings, such as latin-1.
    for spelling in (label, label.replace("_", "-"), label.replace("-", "")):
        if webencodings.lookup(spelling):
            return spelling
    raise click.BadParameter(f"{label!r} is not an encoding such as utf-8 or windows-1252.")


reading = _group(
    "reading",
    ReadOptions,
    click.option("--separator", metavar="TEXT", help=r"Between cells, such as ';' or '\t'."),
    click.option(
        "--encoding",
        default="utf-8",
        callback=_check_encoding,
        metavar="NAME",
        help="Of a file with no byte order mark, if not UTF-8.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), default=".", help="The decimal mark."),
    click.option("--thousands", metavar="MARK", help="Between thousands, such as ','."),
    click.option("--date-format", metavar="FORMAT", help="Such as '%m/%d/%Y' or '%d %b %Y'."),
    click.option(
        "--missing",
        multiple=True,
        metavar="TEXT",
        help="Marks a missing value, in place of NA, N/A, NaN and NULL. Repeatable.",
    ),
    click.option("--skip", type=click.IntRange(0), metavar="N", help="Lines above the header."),
)

roles = _group(
    "roles",
    Roles,
    click.option("--target", "-t", metavar="COLUMN", help="The column to predict."),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="By default, text and up to 10 distinct whole numbers are classes.",
    ),
    click.option("--drop", multiple=True, metavar="COLUMN", help="Leave it out. Repeatable."),
    click.option(
        "--categorical",
        multiple=True,
        metavar="COLUMN",
        help="Take its numbers or ids as categories. Repeatable.",
    ),
    click.option("--weights", metavar="COLUMN", help="The weight of each row."),
    click.option("--groups", metavar="COLUMN", help="Rows of one group stay in one fold."),
    click.option("--skip-unlabelled", is_flag=True, help="Leave out rows that have no target."),
)

files = click.argument("files", nargs=-1, required=True, metavar="FILE...")
model_file = click.argument("model_file", metavar="MODEL")
seed = click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    metavar="N",
    help="The random seed; 0 by default.",
)
positive = click.option(
    "--positive", metavar="CLASS", help="The positive one of two classes; by default the rarer."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
progress = click.option(
    "--progress/--no-progress",
    default=None,
    help="By default, a terminal shows progress after two seconds.",
)
