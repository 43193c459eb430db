"""Reads standard input so that a signal ends the wait for it.

Arrow reads on a thread of its own while the main one waits outside Python, where no handler runs.
"""

import os
import select
import signal
import sys

#: The end of a pipe that becomes readable once a signal has arrived.
_alarms: list[int] = []


def wake_on_signals() -> None:
    # Windows cannot wait on pipes.
    if sys.platform != "win32":
        alarm, bell = os.pipe()
        os.set_blocking(bell, False)
        signal.set_wakeup_fd(bell)
        _alarms.append(alarm)


def read(size: int) -> bytes:
    if not _alarms:
        return sys.stdin.buffer.read(size)
    if _alarms[0] in select.select([sys.stdin, *_alarms], [], [])[0]:
        raise InterruptedError
    return os.read(sys.stdin.fileno(), size)
