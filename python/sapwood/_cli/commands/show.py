"""`sapwood show`"""

import click

from .. import reports
from ..saved_model import SavedModel
from . import options


@click.command()
@options.model_file
@options.as_json
def show(*, model_file: str, as_json: bool) -> None:
    """Print a model's summary, training, settings and columns.

    \b
    Example:
      sapwood show churn.sapwood --json
    """
    saved = SavedModel.load(model_file)
    print(reports.model_as_json(saved) if as_json else reports.describe_model(saved))
