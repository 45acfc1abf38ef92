"""The OPC UA server: asyncua's protocol, behind our own checks of each connection."""

import asyncio
import gc
import logging
import socket
import time
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from asyncua import ua
from asyncua.common.connection import TransportLimits
from asyncua.common.utils import ServiceError
from asyncua.server.binary_server_asyncio import OPCUAProtocol
from asyncua.server.server import Server
from asyncua.server.uaprocessor import UaProcessor
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.status_codes import StatusCodes

from flawline_drivers.plc.board import Board
from flawline_drivers.plc.link import pause
from flawline_drivers.plc.opcua import Credentials
from flawline_drivers.plc.opcua_nodes import SignalServer

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 32
MAX_CHUNK_BYTES = 65535
MAX_CHUNKS = 16
REFRESH_S = 0.025
REFUSAL_LOG_S = 60.0

_SECURE = [
    ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt,
    ua.SecurityPolicyType.Aes128Sha256RsaOaep_SignAndEncrypt,
    ua.SecurityPolicyType.Aes256Sha256RsaPss_SignAndEncrypt,
]
_DISCOVERY = {
    ObjectIds.GetEndpointsRequest_Encoding_DefaultBinary,
    ObjectIds.FindServersRequest_Encoding_DefaultBinary,
}


def _drop(connection: OPCUAProtocol) -> None:
    if connection.transport:
        connection.transport.abort()


class Gate:
    """Makes the connections, and knows who may use them."""

    def __init__(self, server: Server, credentials: Credentials | None) -> None:
        self.connections: list[OPCUAProtocol] = []
        self._server = server
        self._credentials = credentials
        self._closing_tasks: list[asyncio.Task[Any]] = []
        self._refused_s = float("-inf")

    def connection(self) -> "Connection":
        self._closing_tasks[:] = [task for task in self._closing_tasks if not task.done()]
        server = self._server
        connection = Connection(server.iserver, server._policies, self.connections, self._closing_tasks, server.limits)
        connection.gate = self
        return connection

    def make_room(self) -> None:
        """Drop the oldest connection with no session, or failing that the one that has been silent longest."""

        def worth(connection: OPCUAProtocol) -> float:
            processor = connection.processor
            if processor and processor.session and processor.session.is_activated():
                return processor.session_last_activity or 0
            return -1

        if len(self.connections) >= MAX_CONNECTIONS:
            self.connections.remove(idlest := min(self.connections, key=worth))
            _drop(idlest)

    def trusts(self, certificate: bytes | None, peer: str) -> bool:
        # A client may send its issuers' certificates after its own, which is the one that signs the channel.
        if not self._credentials or (certificate and certificate.startswith(self._credentials.trusted)):
            return True
        if time.monotonic() - self._refused_s > REFUSAL_LOG_S:
            self._refused_s = time.monotonic()
            log.warning("Refused an OPC UA client at %s, which has no certificate from plc.trusted.", peer)
        return False


class Processor(UaProcessor):
    """asyncua opens a plain channel even when it offers none, and would serve sessions on it."""

    gate: Gate

    async def _process_message(self, typeid: ua.NodeId, requesthdr: object, seqhdr: object, body: object) -> Any:
        if typeid.NamespaceIndex != 0 or typeid.Identifier not in _DISCOVERY:
            certificate = self._connection.security_policy.peer_certificate if self._connection.is_open() else None
            if not self.gate.trusts(certificate, self.name[0]):
                raise ServiceError(StatusCodes.BadSecurityChecksFailed)
        return await super()._process_message(typeid, requesthdr, seqhdr, body)  # type: ignore[no-untyped-call]


class Connection(OPCUAProtocol):
    gate: Gate

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.gate.make_room()
        super().connection_made(transport)
        self.processor = processor = Processor(self.iserver, transport, self.limits)
        processor.gate = self.gate
        processor.set_policies(self.policies)  # type: ignore[no-untyped-call]

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # asyncua would collect whatever length a header announces.
        header = self._buffer[:8]
        known = header[:3] in (b"HEL", b"OPN", b"MSG", b"CLO")
        if len(header) == 8 and not (known and int.from_bytes(header[4:], "little") <= MAX_CHUNK_BYTES):
            _drop(self)

    def pause_writing(self) -> None:
        """A client that does not take its replies must not fill our memory."""
        if self.transport:
            self.transport.pause_reading()

    def resume_writing(self) -> None:
        if self.transport:
            self.transport.resume_reading()


async def serve(
    address: str, credentials: Credentials | None, listener: socket.socket, board: Board, closing: asyncio.Event
) -> None:
    logging.getLogger("asyncua").setLevel(logging.CRITICAL)  # It logs a traceback for each bad message.
    signals = SignalServer(board)
    server = Server(signals)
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
        signals.certificate, signals.private_key = credentials.certificate, credentials.private_key
    await signals.add_signals(server)
    gc.freeze()  # Else each full collection would walk the standard address space, and stall the line's thread.

    # Not `server.start`, which would bind the port itself: seconds too late to refuse the config.
    await server._setup_server_nodes()
    await signals.start()
    gate = Gate(server, credentials)
    listening = await asyncio.get_running_loop().create_server(gate.connection, sock=listener)
    while not closing.is_set():
        subscribed = bool(signals.subscription_service.subscriptions)
        await pause(closing, REFRESH_S if subscribed else 10 * REFRESH_S)
        await signals.refresh()
    listening.close()
    for connection in gate.connections:
        _drop(connection)
    await asyncio.sleep(0.01)  # Lets each connection end, rather than be cancelled.
