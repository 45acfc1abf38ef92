"""Runs a protocol in a thread of its own, so that the line never waits for the network."""

import asyncio
import errno
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from flawline_drivers.errors import DeviceError, SetupError
from flawline_drivers.plc.base import DefectBox, Inputs, Outputs
from flawline_drivers.plc.board import Board
from flawline_drivers.settings import Endpoint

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


def listen_on(address: str) -> socket.socket:
    host, port = Endpoint.parse(address)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        advice = {
            errno.EADDRINUSE: "the port is in use. Stop the program that has it, or choose another port",
            errno.EACCES: "ports below 1024 need the CAP_NET_BIND_SERVICE capability. Grant it, or choose another port",
        }.get(error.errno or 0, "that is not an address of this machine. Give one of its own, or 0.0.0.0 for all")
        raise SetupError("listen", f"cannot listen on {address}: {advice}.") from error
    # asyncio turns Nagle's algorithm off only on sockets made with IPPROTO_TCP; accepted ones inherit this.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
