"""`sapwood compare`"""

import click

from ..._reports.table import without_blanks
from .. import fitting, reports, validation
from ..leftovers import without_ids
from ..messages import say
from ..models import candidates
from ..problem import Roles, read_problem
from ..reading import ReadSettings, find_files
from ..saved_model import SavedModel
from ..writing import check_destination
from . import options


@click.command()
@options.files
@click.option("--output", "-o", metavar="MODEL", help="Fit the best on all rows, and save it here.")
@click.option(
    "--model",
    "-m",
    "families",
    type=options.FAMILY,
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
    reading: ReadSettings,
) -> None:
    """Rank the families of models by cross-validation, best first.

    Families that cannot use missing values impute them, within each fold. A difference of under
    twice its error could be chance.

    \b
    Examples:
      sapwood compare customers.csv --target churned
      sapwood compare visits.csv -t cost --groups patient --metric mae -o best.sapwood
      sapwood compare sales.csv -t units --time week
    """
    if not roles.target:
        raise click.UsageError("Missing option '--target'.")
    found = find_files(files)
    options.check_reading(reading, found)
    options.check_roles(roles)
    if output is not None:
        check_destination(output, [file.path for file in found])
    problem = read_problem(found, reading, roles)
    models = candidates(problem, families, seed, folds)
    problem = without_ids(problem, list(models.values()))
    trial = validation.Trial(problem, seed, "auto" if progress is None else progress, positive)
    with problem.numbered_as_in_files():
        ranking = trial.rank(models, metrics, folds)
    if output is not None:
        best = ranking["model"][0]
        model = fitting.fit(models[best], problem, fitting.Decision(), seed, trial.progress)
        scores = {"held_out": trial.best_of(ranking, folds)}
        SavedModel.of(model, problem, reading, scores).model.save(output)
        say(f"saved the best, {best}, as {output}")
    if as_json:
        print(reports.as_json(ranking))
        return
    for name, note in zip(ranking["model"], ranking["note"], strict=True):
        if note:
            say(f"{name}: {note}")
    print(without_blanks(ranking.drop("note", "predict_time")).to_text(None))
