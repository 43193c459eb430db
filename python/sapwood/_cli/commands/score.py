"""`sapwood score`"""

import math
from typing import Any

import click

from ..._reports.report import Report, count
from ..._reports.table import Table
from .. import reports, scoring
from ..messages import say
from ..reading import ReadSettings, find_files
from ..saved_model import SavedModel
from . import options

_MISSED_LIMIT = 3

Limits = list[tuple[str, float]]


def _parse_limits(_: click.Context, __: click.Parameter, texts: list[str]) -> Limits:
    limits = []
    for text in texts:
        name, _equals, number = text.partition("=")
        try:
            limits.append((name.strip(), float(number)))
        except ValueError:
            raise click.BadParameter(f"{text!r} is not METRIC=NUMBER, as in r2=0.8.") from None
    return limits


@click.command()
@options.model_file
@options.files
@click.option("--target", "-t", metavar="COLUMN", help="By default, that of training.")
@click.option("--weights", metavar="COLUMN", help="By default, those of training; '' for none.")
@options.skip_unlabelled
@click.option(
    "--metric", "metrics", multiple=True, metavar="NAME", help="Such as mae or f1. Repeatable."
)
@click.option(
    "--min",
    "minima",
    multiple=True,
    callback=_parse_limits,
    metavar="METRIC=NUMBER",
    help="Exit with code 3 if the metric is lower. Repeatable.",
)
@click.option(
    "--max",
    "maxima",
    multiple=True,
    callback=_parse_limits,
    metavar="METRIC=NUMBER",
    help="Exit with code 3 if the metric is higher. Repeatable.",
)
@options.positive
@options.as_json
@options.reading
def score(
    *,
    model_file: str,
    files: list[str],
    target: str | None,
    weights: str | None,
    skip_unlabelled: bool,
    metrics: list[str],
    minima: Limits,
    maxima: Limits,
    positive: str | None,
    as_json: bool,
    reading: ReadSettings,
) -> None:
    """Score a model on labelled rows that it has not seen.

    A metric that has no value on these rows misses its limit.

    \b
    Examples:
      sapwood score churn.sapwood march.csv
      sapwood score churn.sapwood march.csv --min roc_auc=0.8 --max log_loss=0.4 --json
    """
    found = find_files(files)
    options.check_reading(reading, found)
    saved = SavedModel.load(model_file)
    settings = saved.settings(reading)
    data = scoring.read_labelled(saved, found, settings, target, weights, skip_unlabelled)
    limited = [name for name, _ in minima + maxima]
    scores = scoring.score(saved, data, metrics, limited, positive)
    limits: list[dict[str, Any]] = [
        *({"metric": name, "min": low, "met": scores[name] >= low} for name, low in minima),
        *({"metric": name, "max": high, "met": scores[name] <= high} for name, high in maxima),
    ]
    if as_json:
        facts = {"target": data.target, "rows": len(data.y), "scores": scores, "limits": limits}
        print(reports.as_json(facts | {"held_out": saved.held_out}))
    else:
        table = Table({"metric": list(scores), "score": list(scores.values())})
        training = "\n".join(reports.describe_scores(saved.held_out, None))
        heading = f"{data.target!r} in {count(len(data.y), 'row')}"
        print(Report.of(heading, table, training and f"In training: {training}"))
    missed = [limit for limit in limits if not limit["met"]]
    for limit in missed:
        side = "min" if "min" in limit else "max"
        value = scores[limit["metric"]]
        shown = "undefined" if math.isnan(value) else f"{value:.6g}"
        say(f"{limit['metric']} is {shown}, which misses --{side} {limit[side]:g}")
    if missed:
        raise click.exceptions.Exit(_MISSED_LIMIT)
