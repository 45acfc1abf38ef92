"""Runs a protocol in a thread of its own, so that the line never waits for the network."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from flawline_drivers.errors import DeviceError
from flawline_drivers.plc.base import DefectBox, Inputs, Outputs
from flawline_drivers.plc.board import Board

FIRST_EXCHANGE_S = 0.5
CLOSE_S = 3.0

Serve = Callable[[Board, asyncio.Event], Awaitable[None]]
"""Speaks a protocol for a board until the event is set."""


class Link:
    """The `Plc` of every driver."""

    def __init__(self, serve: Serve) -> None:
        self._board = Board()
        self._closing = asyncio.Event()
        self._failure: Exception | None = None
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._thread = threading.Thread(target=self._run, args=(serve,), name="plc", daemon=True)
        self._thread.start()

    def exchange(self, outputs: Outputs) -> Inputs:
        if self._failure:
            raise DeviceError(f"The PLC driver has failed: {self._failure!r}.") from self._failure
        return self._board.exchange(outputs, time.monotonic())

    def report(self, box: DefectBox) -> None:
        self._board.report(box)

    def close(self) -> None:
        self._board.retire()
        with suppress(RuntimeError):  # The loop has already ended.
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(CLOSE_S)

    def _run(self, serve: Serve) -> None:
        async def main() -> None:
            await serve(self._board, self._closing)

        # Answering before the line has spoken would show a latched stop as cleared.
        self._board.started.wait(FIRST_EXCHANGE_S)
        try:
            with self._runner:
                self._runner.run(main())
        except Exception as error:
            self._failure = error


async def pause(closing: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await closing.wait()
