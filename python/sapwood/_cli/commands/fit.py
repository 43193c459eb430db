"""`sapwood fit`"""

import contextlib
import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import click

from .. import fitting, reports, validation
from ..leftovers import without_ids
from ..messages import say
from ..models import FAMILIES, default_family, make, parse_settings
from ..problem import Roles, read_problem
from ..reading import File, ReadSettings, find_files
from ..saved_model import SavedModel
from ..writing import check_destination
from . import options

_COST = click.FloatRange(0, min_open=True)


def _parse_settings(_: click.Context, __: click.Parameter, texts: list[str]) -> dict[str, Any]:
    try:
        return parse_settings(texts)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@options.files
@click.option("--output", "-o", metavar="MODEL", help="By default, sales.sapwood for sales.csv.")
@click.option(
    "--model",
    "-m",
    "family",
    type=options.FAMILY,
    help="By default boosting, or with --formula linear or logistic.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_parse_settings,
    metavar="NAME=VALUE",
    help="A parameter of the model, as in Python. Repeatable.",
)
@click.option("--formula", metavar="TEXT", help="The target and the terms, as in R.")
@options.roles
@click.option(
    "--calibrate", type=click.Choice(["sigmoid", "isotonic"]), help="Calibrate the probabilities."
)
@click.option(
    "--threshold",
    type=options.PROBABILITY,
    metavar="P",
    help="Predict the positive class from this probability up.",
)
@click.option("--false-positive-cost", type=_COST, metavar="COST", help="1 by default.")
@click.option(
    "--false-negative-cost",
    type=_COST,
    metavar="COST",
    help="1 by default. Given either, calibrate, and use the threshold of least expected cost.",
)
@options.positive
@click.option(
    "--validate/--no-validate",
    default=None,
    help="Whether to make further fits for a held-out score. By default, where they are quick.",
)
@options.seed
@options.as_json
@options.progress
@options.reading
def fit(
    *,
    files: list[str],
    output: str | None,
    family: str | None,
    settings: dict[str, Any],
    roles: Roles,
    calibrate: Literal["sigmoid", "isotonic"] | None,
    threshold: float | None,
    false_positive_cost: float | None,
    false_negative_cost: float | None,
    positive: str | None,
    validate: bool | None,
    seed: int,
    as_json: bool,
    progress: bool | None,
    reading: ReadSettings,
) -> None:
    """Fit a model, save it, and print its summary.

    \b
    Examples:
      sapwood fit houses.csv --target price
      sapwood fit 'claims/*.parquet' -t fraud --false-negative-cost 20 -o fraud.sapwood
      sapwood fit policies.csv -t claims --exposure years --time start_date
      sapwood fit wages.csv --formula 'log(wage) ~ education * gender' -o wage.sapwood
      sapwood fit houses.csv -t price -m linear --set missing=impute --set l1=cv -o lasso.sapwood
    """
    roles = replace(roles, formula=roles.formula or settings.get("formula"))
    if not roles.target and not roles.left_side:
        raise click.UsageError("Missing option '--target'.")
    if roles.target and roles.left_side:
        if roles.target not in roles.left_side.response_names:
            raise click.UsageError("--target is not the left side of --formula.")
        roles = replace(roles, target=None)
    if false_positive_cost or false_negative_cost:
        if threshold is not None:
            raise click.UsageError("Give --threshold or costs, not both.")
        # With calibrated probabilities, acting and not acting cost the same at this one.
        threshold = 1 / (1 + (false_negative_cost or 1) / (false_positive_cost or 1))
        calibrate = calibrate or "sigmoid"
    if positive and threshold is None:
        raise click.UsageError("--positive goes with --threshold or a cost.")
    found = find_files(files)
    options.check_reading(reading, found)
    options.check_roles(roles)
    check_destination(output or _default_output(found[0]), [file.path for file in found])

    model_task = FAMILIES[family or "boosting"].task_for({} if roles.formula else settings)
    may_spill = family in (None, "boosting") and not roles.formula
    problem = read_problem(found, reading, roles, model_task, may_spill=may_spill)
    if output is None:
        output = _default_output(found[0])
        _refuse_to_replace_another(output, problem.target_name)
    model = make(family or default_family(problem, settings), problem, seed, settings)
    problem = without_ids(problem, [model])
    decision = fitting.Decision(calibrate, threshold, positive)
    trial = validation.Trial(problem, seed, "auto" if progress is None else progress, positive)
    with problem.numbered_as_in_files():
        model = fitting.fit(model, problem, decision, seed, trial.progress)
    saved = SavedModel.of(model, problem, reading, trial.scores_of(model, validate))
    saved.model.save(output)
    say(f"saved the model as {output}")
    print(reports.model_as_json(saved) if as_json else reports.describe_fit(saved))


def _default_output(file: File) -> str:
    name = Path(file.path).name.partition(".")[0].strip("-") or "model"
    return f"{name}.sapwood"


def _refuse_to_replace_another(path: str, target: str) -> None:
    """A name that the user did not give may replace only an earlier model of the same target."""
    if not os.path.exists(path):
        return
    with contextlib.suppress(ValueError):
        if SavedModel.load(path).target == target:
            return
    raise ValueError(f"{path} exists, and is no model of {target!r}: give --output")
