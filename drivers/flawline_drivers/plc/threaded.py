"""Runs a protocol in a thread of its own, so that the line never waits for the network."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from flawline_drivers.errors import DeviceError
from flawline_drivers.plc.base import DefectBox, Inputs, Outputs
from flawline_drivers.plc.process_image import ProcessImage

FIRST_EXCHANGE_S = 0.5
CLOSE_S = 3.0

Serve = Callable[[ProcessImage, asyncio.Event], Awaitable[None]]
"""Serves a process image over one protocol, until the event is set."""


class ThreadedPlc:
    """The `Plc` that every driver returns. It runs the driver's `serve` in an event loop of its own."""

    def __init__(self, serve: Serve) -> None:
        self._image = ProcessImage()
        self._closing = asyncio.Event()
        self._failure: Exception | None = None
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._thread = threading.Thread(target=self._run, args=(serve,), name="plc", daemon=True)
        self._thread.start()

    def exchange(self, outputs: Outputs) -> Inputs:
        if self._failure:
            raise DeviceError(f"The PLC driver has failed: {self._failure!r}.") from self._failure
        return self._image.exchange(outputs, time.monotonic())

    def report(self, box: DefectBox) -> None:
        self._image.report(box)

    def withdraw(self, defect_id: int) -> None:
        self._image.withdraw(defect_id)

    def close(self) -> None:
        self._image.enter_safe_state()
        with suppress(RuntimeError):  # The loop has already ended.
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(CLOSE_S)

    def _run(self, serve: Serve) -> None:
        async def main() -> None:
            await serve(self._image, self._closing)

        # Answering before the line's first exchange would show a latched stop as cleared.
        self._image.started.wait(FIRST_EXCHANGE_S)
        try:
            with self._runner:
                self._runner.run(main())
        except Exception as error:
            self._failure = error


async def sleep_unless_closing(closing: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await closing.wait()
