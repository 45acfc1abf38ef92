"""Opens the OPC UA driver.

The certificates and the port are checked at once, so that a bad config is refused. asyncua takes seconds to load, so
it is imported later, in the driver's thread.
"""

import asyncio
import socket
from functools import partial

from flawline_drivers.listener import open_listener
from flawline_drivers.plc.base import Plc
from flawline_drivers.plc.opcua.credentials import OpcUaCredentials, read_credentials
from flawline_drivers.plc.process_image import ProcessImage
from flawline_drivers.plc.settings import OpcUaSettings
from flawline_drivers.plc.threaded import ThreadedPlc


async def _serve(
    address: str,
    credentials: OpcUaCredentials | None,
    listener: socket.socket,
    image: ProcessImage,
    closing: asyncio.Event,
) -> None:
    with listener:
        if not closing.is_set():
            from flawline_drivers.plc.opcua.server import serve

            await serve(address, credentials, listener, image, closing)


def open_opcua_server(settings: OpcUaSettings) -> Plc:
    credentials = None
    if settings.certificate and settings.private_key:
        credentials = read_credentials(settings.certificate, settings.private_key, settings.trusted)
    return ThreadedPlc(partial(_serve, settings.listen, credentials, open_listener(settings.listen)))
