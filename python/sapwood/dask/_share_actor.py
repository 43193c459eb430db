"""A Dask actor that boosts one share of the rows, in step with the others.

The core's fit runs on a thread of its own, and stops at each sum over the rows. The actors form a
tree: a sum goes down it, and the parts of the next come back up, added together on the way.
"""

import asyncio
import queue
import threading
import time
import weakref
from typing import Any

from .. import _core, _input

#: The root comes back to the client after about so long.
_TURN_SECONDS = 0.4


class _ClosedError(Exception):
    """Ends a fit that nobody waits for."""


class _Link:
    """The core's `Link`, between the fit's thread and the worker's event loop."""

    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self.outbox: asyncio.Queue[Any] = asyncio.Queue()
        self.steps = (0, 1)
        self._is_closed = False

    def start(
        self, params: dict[str, Any], data: _input.Training, index: int, n_threads: int
    ) -> None:
        self._loop = asyncio.get_running_loop()

        def fit() -> None:
            outcome: Any
            try:
                job = (n_threads, self._check)
                model = _core.boosting_fit_share(params, data, index, self, job)
                outcome = model if index == 0 else None
            except _input.CellError as error:
                outcome = ValueError(f"{error} (rows are counted within one share)")
            except BaseException as error:
                outcome = error if isinstance(error, Exception) else RuntimeError(error)
            if not self._is_closed:
                self._send(outcome)

        threading.Thread(target=fit, daemon=True).start()

    def collect(self) -> list[bytes]:
        return list(self._receive())

    def report(self, part: bytes) -> bytes:
        self._send(part)
        return bytes(self._receive())

    def progress(self, done: int, total: int) -> None:
        self.steps = (done, total)

    def close(self) -> None:
        self._is_closed = True
        self.inbox.put(None)

    def _send(self, message: Any) -> None:
        self._loop.call_soon_threadsafe(self.outbox.put_nowait, message)

    def _receive(self) -> Any:
        self._check()
        message = self.inbox.get()
        self._check()
        return message

    def _check(self, *_: int) -> None:
        if self._is_closed:
            raise _ClosedError


class ShareActor:
    def __init__(
        self,
        params: dict[str, Any],
        data: _input.Training,
        index: int,
        children: list[Any],
        n_threads: int,
    ) -> None:
        self._fit = (params, data, index, n_threads)
        self._children = children
        self._link = _Link()
        self._last_sum: bytes | None = None
        # The fit's thread holds only the link, so it ends when the worker drops this actor.
        weakref.finalize(self, self._link.close)

    async def advance(self) -> tuple[int, int] | _core.Model:
        """For the root: takes sums for a while. Gives the steps done and in all, or the model."""
        end = time.monotonic() + _TURN_SECONDS
        while time.monotonic() < end:
            found = await self.next_part(self._last_sum)
            if isinstance(found, _core.Model):
                return found
            self._last_sum = found
        return self._link.steps

    async def next_part(self, last_sum: bytes | None) -> bytes | _core.Model | None:
        """This subtree's part of the sum after the last, which is None at the start."""
        calls = [child.next_part(last_sum) for child in self._children]
        if last_sum is None:
            self._link.start(*self._fit)
        else:
            self._link.inbox.put(last_sum)
        self._link.inbox.put([await call for call in calls])
        found: bytes | _core.Model | Exception | None = await self._link.outbox.get()
        if isinstance(found, Exception):
            raise found
        return found

    async def close(self) -> None:
        self._link.close()
        self._link.outbox.put_nowait(_ClosedError())
