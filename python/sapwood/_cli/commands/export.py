"""`sapwood export`"""

from pathlib import Path

import click

from ..._export import to_onnx
from ..messages import say
from ..saved_model import SavedModel
from ..writing import check_destination, write_file
from . import options


@click.command()
@options.model_file
@click.option("--output", "-o", required=True, metavar="FILE.onnx", help="Where to write it.")
def export(*, model_file: str, output: str) -> None:
    """Write a model as ONNX, for other runtimes.

    It has an input for each column, and gives the same predictions.

    \b
    Example:
      sapwood export churn.sapwood --output churn.onnx
    """
    if Path(output).suffix.lower() not in (".onnx", ""):
        raise click.UsageError("--output must end in .onnx, the only format that is written.")
    check_destination(output, [model_file])
    exported = to_onnx(SavedModel.load(model_file).model)
    write_file(output, [exported.SerializeToString()])
    say(f"saved the model as {output}")
