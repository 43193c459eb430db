"""The commands, each in a module with its options."""

from importlib import import_module

import click

from ..._core import VERSION

_NAMES = ["fit", "predict", "score", "compare", "show", "export"]


class _Commands(click.Group):
    """Imports only the command that is run, so that `predict` starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return _NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _NAMES:
            return None
        command: click.Command = getattr(import_module(f".{cmd_name}", __name__), cmd_name)
        return command


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(VERSION, prog_name="sapwood", message="%(prog)s %(version)s")
def sapwood() -> None:
    """Fit, compare and use models on CSV, TSV and Parquet files and on workbooks.

    A FILE may be compressed, a pattern such as 'sales/*.csv', or - for standard input.

    \b
    Examples:
      sapwood fit customers.csv --target churned
      sapwood predict customers.sapwood new.csv --keep id --probabilities
      sapwood score customers.sapwood march.csv --min roc_auc=0.8
      sapwood compare customers.csv --target churned
    """
