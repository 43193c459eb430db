"""`sapwood predict`"""

import contextlib

import click

from ..predicting import Predictor
from ..reading import ReadSettings, find_files
from ..saved_model import SavedModel
from ..writing import check_destination, check_format, write_batches
from . import options


@click.command()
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
    "--interval",
    type=options.PROBABILITY,
    metavar="LEVEL",
    help="Add lower and upper limits, as at 0.95.",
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
    reading: ReadSettings,
) -> None:
    """Predict each row of files of any size, in order.

    Files are read as those of training were, unless an option says otherwise.

    \b
    Examples:
      sapwood predict churn.sapwood new.csv --keep id --probabilities
      sapwood predict price.sapwood 'houses/*.csv.gz' --interval 0.9 -o prices.parquet
    """
    found = find_files(files)
    options.check_reading(reading, found)
    if output is not None:
        check_format(output)
        check_destination(output, [model_file, *(file.path for file in found)])
    saved = SavedModel.load(model_file)
    predictor = Predictor(saved, keep, probabilities, interval)
    with contextlib.closing(predictor.results(found, saved.settings(reading), progress)) as results:
        write_batches(results, output)
