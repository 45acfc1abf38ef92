"""The web process's server."""

import asyncio
import os
import socket
from pathlib import Path

from flawline.config import LineConfig
from flawline.errors import LineError
from flawline.runtime.heartbeat import Lifeline
from flawline_drivers.settings import Endpoint


def main(config: LineConfig, lifeline: Lifeline, config_path: Path) -> None:
    listener = listen(config.http.listen, "http.listen")
    # The port is claimed first, so that a clash ends the start at once. The rest gives way to the line.
    os.nice(5)
    import uvicorn

    from flawline.hmi.app import build_app

    app = build_app(config, config_path)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none", limit_concurrency=200))

    async def serve() -> None:
        serving = asyncio.create_task(server._serve([listener]))  # `serve` would take over the signals.
        while not serving.done():
            lifeline.pulse()
            server.should_exit = lifeline.stopping
            await asyncio.wait([serving], timeout=0.5)
        serving.result()

    asyncio.run(serve())


def listen(address: str, key: str) -> socket.socket:
    endpoint = Endpoint.parse(address)
    try:
        listener = socket.create_server(endpoint, family=socket.AF_INET6 if ":" in endpoint.host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise LineError(f"{key}: cannot listen on {address}: {cause}. Stop what uses it, or choose another.") from error
    # asyncio sets this only on sockets that it made itself. Without it, each answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
