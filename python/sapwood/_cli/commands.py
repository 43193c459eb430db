"""The four commands."""

import contextlib
from dataclasses import replace
from typing import Any, Literal

import click

from .._core import VERSION
from .._load import load
from .._reports.table import without_blanks
from . import fitting, options, reports
from .csv_file import ReadOptions
from .files import find_files
from .messages import say
from .models import FAMILIES, make, parse_settings
from .predicting import Predictor
from .training import Roles, read_problem
from .writing import check_destination, write_batches

_FAMILY = click.Choice(list(FAMILIES), case_sensitive=False)
_PROBABILITY = click.FloatRange(0, 1, min_open=True, max_open=True)
_COST = click.FloatRange(0, min_open=True)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION, prog_name="sapwood", message="%(prog)s %(version)s")
def sapwood() -> None:
    """Fit, compare and use models on CSV, TSV and Parquet files.

    A FILE may be compressed, a pattern such as 'sales/*.csv', or - for standard input.

    \b
    Examples:
      sapwood compare customers.csv --target churned --drop id
      sapwood fit customers.csv --target churned --drop id --output churn.sapwood
      sapwood predict churn.sapwood new.csv --keep id --probabilities
      sapwood show churn.sapwood
    """


def _parse_settings(_: click.Context, __: click.Parameter, texts: list[str]) -> dict[str, Any]:
    try:
        return parse_settings(texts)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@sapwood.command()
@options.files
@click.option("--output", "-o", required=True, metavar="MODEL", help="Where to save the model.")
@click.option(
    "--model",
    "-m",
    "family",
    type=_FAMILY,
    help="By default forest, or with --formula linear or logistic.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    callback=_parse_settings,
    metavar="NAME=VALUE",
    help="A parameter of the model, as in Python. Repeatable.",
)
@click.option("--formula", metavar="TEXT", help="For linear, logistic and glm, as in R.")
@options.roles
@click.option(
    "--calibrate", type=click.Choice(["sigmoid", "isotonic"]), help="Calibrate the probabilities."
)
@click.option(
    "--threshold",
    type=_PROBABILITY,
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
@options.seed
@options.as_json
@options.progress
@options.reading
def fit(
    *,
    files: list[str],
    output: str,
    family: str | None,
    settings: dict[str, Any],
    roles: Roles,
    calibrate: Literal["sigmoid", "isotonic"] | None,
    threshold: float | None,
    false_positive_cost: float | None,
    false_negative_cost: float | None,
    positive: str | None,
    seed: int,
    as_json: bool,
    progress: bool | None,
    reading: ReadOptions,
) -> None:
    """Fit a model, save it, and print its summary.

    \b
    Examples:
      sapwood fit houses.csv --target price --drop id -o price.sapwood
      sapwood fit 'claims/*.parquet' -t fraud -m boosting --false-negative-cost 20 -o fraud.sapwood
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
    if roles.formula and family not in (None, "linear", "logistic", "glm"):
        raise click.UsageError("--formula goes with the models linear, logistic and glm.")
    paths = find_files(files)
    check_destination(output, paths)
    problem = read_problem(paths, reading, roles, FAMILIES[family].only_task if family else None)
    if roles.formula:
        settings |= {"formula": roles.formula}
        family = family or ("logistic" if problem.task == "classification" else "linear")
    model = make(family or "forest", problem.task, problem.categorical, seed, settings)
    decision = fitting.Decision(calibrate, threshold, positive)
    with problem.numbered_as_in_files():
        model = fitting.fit(
            model, problem, decision, seed, "auto" if progress is None else progress
        )
    report = reports.model_as_json(model) if as_json else model.summary()
    model.save(output)
    print(report)


@sapwood.command()
@options.model_file
@options.files
@click.option(
    "--output",
    "-o",
    metavar="FILE",
    help="A CSV, TSV or Parquet file, by its ending. By default, CSV on standard output.",
)
@click.option(
    "--keep",
    "-k",
    multiple=True,
    metavar="COLUMN",
    help="Copy it to the results, as for an id. Repeatable.",
)
@click.option("--probabilities", "-p", is_flag=True, help="Add the probability of each class.")
@click.option(
    "--interval", type=_PROBABILITY, metavar="LEVEL", help="Add lower and upper limits, as at 0.95."
)
@options.progress
@options.reading
def predict(
    *,
    model_file: str,
    files: list[str],
    output: str | None,
    keep: list[str],
    probabilities: bool,
    interval: float | None,
    progress: bool | None,
    reading: ReadOptions,
) -> None:
    """Predict each row of files of any size, in order.

    \b
    Examples:
      sapwood predict churn.sapwood new.csv --keep id --probabilities
      sapwood predict price.sapwood 'houses/*.csv.gz' --interval 0.9 -o prices.parquet
    """
    paths = find_files(files)
    if output is not None:
        check_destination(output, [model_file, *paths])
    predictor = Predictor(
        _load(model_file).set_params(progress=False), keep, probabilities, interval
    )
    with contextlib.closing(predictor.results(paths, reading, progress)) as results:
        write_batches(results, output)


def _load(path: str) -> Any:
    try:
        return load(path)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@sapwood.command()
@options.files
@click.option("--output", "-o", metavar="MODEL", help="Fit the best on all rows, and save it here.")
@click.option(
    "--model",
    "-m",
    "families",
    type=_FAMILY,
    multiple=True,
    help="Only this family. Repeatable. By default, all that suit the target.",
)
@options.roles
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="Such as mae or roc_auc. Repeatable; the first decides. By default brier or rmse.",
)
@click.option("--folds", type=click.IntRange(2), default=5, metavar="N", help="5 by default.")
@options.positive
@options.seed
@options.as_json
@options.progress
@options.reading
def compare(
    *,
    files: list[str],
    output: str | None,
    families: list[str],
    roles: Roles,
    metrics: list[str],
    folds: int,
    positive: str | None,
    seed: int,
    as_json: bool,
    progress: bool | None,
    reading: ReadOptions,
) -> None:
    """Rank the families of models by cross-validation, best first.

    Families that cannot use missing values impute them, within each fold. A difference of under
    twice its error could be chance.

    \b
    Examples:
      sapwood compare customers.csv --target churned --drop id
      sapwood compare visits.csv -t cost --groups patient --metric mae -o best.sapwood
    """
    if not roles.target:
        raise click.UsageError("Missing option '--target'.")
    paths = find_files(files)
    if output is not None:
        check_destination(output, paths)
    problem = read_problem(paths, reading, roles)
    models = fitting.candidates(problem, families, seed)
    shows: Literal["auto"] | bool = "auto" if progress is None else progress
    with problem.numbered_as_in_files():
        ranking = fitting.compare(
            models,
            problem,
            metrics=metrics,
            positive=positive,
            n_folds=folds,
            seed=seed,
            progress=shows,
        )
    if output is not None:
        best = ranking["model"][0]
        fitting.fit(models[best], problem, fitting.Decision(), seed, shows).save(output)
        say(f"saved the best, {best}, as {output}")
    if as_json:
        print(reports.as_json(ranking))
        return
    for name, note in zip(ranking["model"], ranking["note"], strict=True):
        if note:
            say(f"{name}: {note}")
    print(without_blanks(ranking.drop("note", "predict_time")).to_text(None))


@sapwood.command()
@options.model_file
@options.as_json
def show(*, model_file: str, as_json: bool) -> None:
    """Print a model's summary, settings and columns.

    \b
    Example:
      sapwood show churn.sapwood --json
    """
    model = _load(model_file)
    print(reports.model_as_json(model) if as_json else reports.describe_model(model))
