"""The command line. Results go to standard output, and all messages to standard error."""

import importlib.util
import io
import os
import signal
import sys
import warnings
from typing import NoReturn

from .messages import say

_NEEDS = ("click", "duckdb", "pyarrow", "webencodings")
#: As in a shell, a signal's exit code is this plus its number.
_SIGNALLED = 128
_SIGPIPE = 13


class _Stopped(BaseException):
    """A signal asked the program to end. It unwinds, so that no temporary file is left."""


def main() -> NoReturn:
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise _Stopped

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        sys.exit(run(sys.argv[1:], received))
    except _Stopped:
        sys.exit(_SIGNALLED + received[0])


def run(arguments: list[str], signals: list[int] | None = None) -> int:
    """The exit code: 0 for success, 1 for a failure, and 2 for a mistake in the arguments."""
    if absent := [name for name in _NEEDS if importlib.util.find_spec(name) is None]:
        say(f'error: the command line needs {", ".join(absent)}: pip install "sapwood[cli]"')
        return 1
    import click

    from .commands import sapwood
    from .messages import describe

    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            with sapwood.make_context("sapwood", arguments or ["--help"]) as context:
                sapwood.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "sapwood"
        say(f"error: {error.format_message()} See '{command} --help'.")
        return 2
    except BrokenPipeError:
        # Python flushes once more as it exits, and would report the same error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNALLED + _SIGPIPE
    except Exception as error:
        if signals:
            # DuckDB turns an interruption into an error of its own.
            raise _Stopped from None
        say(f"error: {describe(error)}")
        return 1
    return 0
