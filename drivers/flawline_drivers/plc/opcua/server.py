"""Configures and runs the OPC UA server."""

import asyncio
import gc
import logging
import socket
from datetime import UTC, datetime
from importlib.metadata import version

from asyncua import ua
from asyncua.common.connection import TransportLimits
from asyncua.server.server import Server

from flawline_drivers.plc.opcua.asyncua_internals import accepting_clients, has_subscriptions, make_server
from flawline_drivers.plc.opcua.credentials import OpcUaCredentials
from flawline_drivers.plc.opcua.nodes import SignalNodes
from flawline_drivers.plc.process_image import ProcessImage
from flawline_drivers.plc.threaded import sleep_unless_closing

MAX_CHUNK_BYTES = 65535
MAX_CHUNKS = 16
REFRESH_S = 0.025
IDLE_REFRESH_S = 0.25
"""With no subscriber the variables can lag, because each read refreshes them first."""

_SECURE = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]


async def serve(
    address: str,
    credentials: OpcUaCredentials | None,
    listener: socket.socket,
    image: ProcessImage,
    closing: asyncio.Event,
) -> None:
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # It logs a traceback for each bad message.
    server = make_server(image)
    await _configure(server, address, credentials)
    nodes = SignalNodes(server, image)
    await nodes.create()
    gc.freeze()  # Else each full collection would walk the standard address space, and stall the line's thread.
    async with accepting_clients(server, listener, credentials):
        while not closing.is_set():
            await sleep_unless_closing(closing, REFRESH_S if has_subscriptions(server) else IDLE_REFRESH_S)
            await nodes.refresh()


async def _configure(server: Server, address: str, credentials: OpcUaCredentials | None) -> None:
    await server.init()
    server.set_endpoint(f"opc.tcp://{address}")
    server.set_server_name("Flawline")
    server.application_type = ua.ApplicationType.Server
    server.product_uri = "urn:flawline"
    await server.set_build_info("urn:flawline", "Flawline", "Flawline", version("flawline"), "0", datetime.now(UTC))
    await server.set_application_uri(credentials.application_uri if credentials else "urn:flawline:line")
    server.set_identity_tokens([ua.AnonymousIdentityToken])
    server.set_security_policy(_SECURE if credentials else [ua.SecurityPolicyType.NoSecurity])
    server.limits = TransportLimits(MAX_CHUNK_BYTES, MAX_CHUNK_BYTES, MAX_CHUNKS, MAX_CHUNKS * MAX_CHUNK_BYTES)
    if credentials:
        await server.load_certificate(credentials.certificate, "der")
        await server.load_private_key(credentials.private_key, format="der")
