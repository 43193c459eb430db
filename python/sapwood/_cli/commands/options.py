"""The options that several commands share. Each group reaches its command as one object."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any, TypeAlias

import click
import webencodings

from ..models import FAMILIES
from ..problem import Roles
from ..reading import File, ReadSettings

Command: TypeAlias = Callable[..., None]
Decorator: TypeAlias = Callable[[Command], Command]

FAMILY = click.Choice(list(FAMILIES), case_sensitive=False)
PROBABILITY = click.FloatRange(0, 1, min_open=True, max_open=True)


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


def _check_encoding(_: click.Context, __: click.Parameter, label: str | None) -> str | None:
    if label is None:
        return None
    # The web's list of names lacks some of Python's spellings, such as latin-1.
    for spelling in (label, label.replace("_", "-"), label.replace("-", "")):
        if webencodings.lookup(spelling):
            return spelling
    raise click.BadParameter(f"{label!r} is not an encoding such as utf-8 or windows-1252.")


def _check_separator(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is not None and (not text or {*text} & {*"\r\n"}):
        raise click.BadParameter("it cannot be empty or a line end.")
    return {r"\t": "\t", "tab": "\t"}.get(text or "", text)


def _check_quote(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text and (len(text.encode()) > 1 or text.isspace()):
        raise click.BadParameter("it is one character, or '' for none.")
    return text


def check_reading(settings: ReadSettings, files: Sequence[File]) -> None:
    if settings.sheet is not None and all(file.format != "workbook" for file in files):
        raise click.UsageError("--sheet goes with a workbook.")
    if settings.separator and settings.separator == (settings.quote or '"'):
        raise click.UsageError("--separator and --quote must differ.")


def check_roles(roles: Roles) -> None:
    if roles.time and roles.groups:
        raise click.UsageError("Folds can follow --time or --groups, not both.")
    if roles.exposure and roles.task == "classification":
        raise click.UsageError("--exposure goes with counts or amounts, not with classes.")


reading = _group(
    "reading",
    ReadSettings,
    click.option(
        "--separator",
        callback=_check_separator,
        metavar="TEXT",
        help=r"Between cells, such as ';' or '\t'; 'whitespace' for aligned columns.",
    ),
    click.option(
        "--quote",
        callback=_check_quote,
        metavar="MARK",
        help="Around cells, if not \"; '' for none.",
    ),
    click.option(
        "--encoding",
        callback=_check_encoding,
        metavar="NAME",
        help="Of a file with no byte order mark, if not UTF-8.",
    ),
    click.option(
        "--header/--no-header",
        default=None,
        help="With none, the columns are column0, column1, ...",
    ),
    click.option("--sheet", metavar="NAME", help="Of a workbook; by default the first."),
    click.option("--skip", type=click.IntRange(0), metavar="N", help="Lines above the header."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--thousands", metavar="MARK", help="Between thousands, such as ','."),
    click.option("--date-format", metavar="FORMAT", help="Such as '%m/%d/%Y' or '%d %b %Y'."),
    click.option(
        "--first-year",
        type=click.IntRange(1, 9900),
        metavar="YEAR",
        help="The earliest that a two-digit year can mean, such as 1930.",
    ),
    click.option(
        "--missing",
        multiple=True,
        metavar="TEXT",
        help="Marks a missing value, in place of NA, N/A, NaN and NULL. Repeatable.",
    ),
)

skip_unlabelled = click.option(
    "--skip-unlabelled", is_flag=True, help="Leave out rows that have no target."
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
    click.option(
        "--numeric",
        multiple=True,
        metavar="COLUMN",
        help="Take it as numbers, though it looks like codes or an id. Repeatable.",
    ),
    click.option("--weights", metavar="COLUMN", help="The weight of each row."),
    click.option("--groups", metavar="COLUMN", help="Rows of one group stay in one fold."),
    click.option("--time", metavar="COLUMN", help="Every fold is tested on later rows."),
    click.option(
        "--exposure",
        metavar="COLUMN",
        help="The target is proportional to it, as to years insured.",
    ),
    skip_unlabelled,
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
