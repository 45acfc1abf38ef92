"""The process that serves the page."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from flawline.config import LineConfig
from flawline.errors import config_table
from flawline.runtime.heartbeat import Heartbeat
from flawline_drivers.listener import open_listener


def main(config: LineConfig, heartbeat: Heartbeat, config_path: Path) -> None:
    # The port is claimed first, so that a clash ends the start at once. The rest gives way to the line.
    with config_table("http"):
        listener = open_listener(config.http.listen)
    os.nice(5)
    import uvicorn

    from flawline.hmi.app import build_app

    app = build_app(config, config_path)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", lifespan="off", ws="none", limit_concurrency=200))

    async def serve() -> None:
        serving = asyncio.create_task(server.serve([listener]))
        while not serving.done():
            heartbeat.beat()
            server.should_exit = heartbeat.stopping
            await asyncio.wait([serving], timeout=0.5)
        serving.result()

    # In the main thread, uvicorn would take over the signals.
    ThreadPoolExecutor(1, "http").submit(asyncio.run, serve()).result()
