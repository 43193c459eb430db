"""The command line. Results go to standard output, and all messages to standard error."""

import contextlib
import importlib.util
import io
import os
import signal
import sys
import warnings
from typing import NoReturn

from .messages import say
from .standard_input import wake_on_signals

_NEEDS = ("click", "pyarrow", "python_calamine", "webencodings")
#: As in a shell, a signal's exit code is this plus its number.
_SIGNALLED = 128
_SIGPIPE = 13


class _Stopped(BaseException):
    """A signal asked the program to end. It unwinds, so that no temporary file is left."""


class _WithoutPandas:
    """pyarrow imports pandas wherever it finds it, which takes longer than reading most files."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command line does not use pandas", name=name)


def main() -> NoReturn:
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise _Stopped

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    wake_on_signals()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sys.meta_path.insert(0, _WithoutPandas())
    try:
        code = run(sys.argv[1:], received)
    except _Stopped:
        code = _SIGNALLED + received[0]
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.flush()
    # Arrow's threads may still be letting go of the file that they read. One that asked for the GIL
    # while Python shuts down would abort the process.
    os._exit(code)


def run(arguments: list[str], signals: list[int] | None = None) -> int:
    """The exit code: 1 for a failure, 2 for wrong arguments, 3 for a missed limit."""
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
        return _SIGNALLED + _SIGPIPE
    except Exception as error:
        if signals:
            # Arrow may turn an interruption into an error of its own.
            raise _Stopped from None
        say(f"error: {describe(error)}")
        return 1
    return 0
