"""The only module that builds on asyncua's internals. Check it whenever asyncua is upgraded.

Each class and function here says what asyncua's public `Server` cannot do in its place.
"""

import asyncio
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

from asyncua import ua
from asyncua.common.utils import Buffer, ServiceError
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.binary_server_asyncio import OPCUAProtocol
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.server import Server
from asyncua.server.server_diagnostics import SessionCloseReason
from asyncua.server.uaprocessor import UaProcessor
from asyncua.ua.object_ids import ObjectIds
from asyncua.ua.status_codes import StatusCodes

from flawline_drivers.plc.admission import MAX_CONNECTIONS, RefusalLog
from flawline_drivers.plc.opcua.credentials import OpcUaCredentials
from flawline_drivers.plc.opcua.nodes import write_command
from flawline_drivers.plc.process_image import ProcessImage

_DISCOVERY = {
    ObjectIds.GetEndpointsRequest_Encoding_DefaultBinary,
    ObjectIds.FindServersRequest_Encoding_DefaultBinary,
}


def make_server(image: ProcessImage) -> Server:
    """Returns a server whose clients write their commands to the process image."""
    return Server(_SessionFactory(image))


def has_subscriptions(server: Server) -> bool:
    """The public callbacks report monitored items, but not a subscription that ends with its session."""
    return bool(server.iserver.subscription_service.subscriptions)


@asynccontextmanager
async def accepting_clients(
    server: Server, listener: socket.socket, credentials: OpcUaCredentials | None
) -> AsyncIterator[None]:
    """Takes the place of `Server.start`, which cannot use our connection class or a socket that is already open.

    It would bind the port itself, seconds too late for a port in use to be refused with the config.
    """
    await server._setup_server_nodes()
    await server.iserver.start()
    connections = _ConnectionPool(server, credentials)
    listening = await asyncio.get_running_loop().create_server(connections.create, sock=listener)
    yield
    listening.close()
    connections.disconnect_all()
    await asyncio.sleep(0.01)  # Lets each connection end, rather than be cancelled.


class _SessionFactory(InternalServer):
    """asyncua has no setting for the class of its sessions."""

    def __init__(self, image: ProcessImage) -> None:
        super().__init__()
        self.image = image

    def create_session(self, name: str, user: User | None = None, external: bool = False) -> InternalSession:
        user = user or User(role=UserRole.Anonymous)
        return _OpcUaSession(self, self.aspace, self.subscription_service, name, user=user, external=external)


class _OpcUaSession(InternalSession):
    """One client, which the process image treats as it does one Modbus connection.

    Detecting a press needs to know which session wrote, and when it closed. The public callbacks tell neither.
    """

    iserver: _SessionFactory

    @property
    def _host(self) -> str:
        """asyncua names a client's session after its address and port."""
        return self.name[0]

    def touch(self) -> None:
        super().touch()
        if self.is_activated():
            self.iserver.image.note_contact(time.monotonic(), self._host)

    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        image = self.iserver.image
        return [
            ua.StatusCode(ua.UInt32(write_command(image, write, self, self._host))) for write in params.NodesToWrite
        ]

    async def close_session(
        self, delete_subs: bool = True, reason: SessionCloseReason = SessionCloseReason.NORMAL
    ) -> None:
        self.iserver.image.disconnect(self)
        await super().close_session(delete_subs, reason)


class _ConnectionPool:
    """The open connections, and the checks on new ones.

    asyncua's own limit refuses the newcomer, so idle or dead connections could lock the PLC out.
    """

    def __init__(self, server: Server, credentials: OpcUaCredentials | None) -> None:
        self._server = server
        self._credentials = credentials
        self._connections: list[OPCUAProtocol] = []
        self._closing_tasks: list[asyncio.Task[Any]] = []
        self._refusals = RefusalLog()

    def create(self) -> _OpcUaConnection:
        self._closing_tasks[:] = [task for task in self._closing_tasks if not task.done()]
        server = self._server
        connection = _OpcUaConnection(
            server.iserver, server._policies, self._connections, self._closing_tasks, server.limits
        )
        connection.pool = self
        return connection

    def make_room(self) -> None:
        """Drop the oldest connection with no session, or failing that the one that has been silent longest."""

        def last_activity_s(connection: OPCUAProtocol) -> float:
            processor = connection.processor
            if processor and processor.session and processor.session.is_activated():
                return processor.session_last_activity or 0
            return -1

        if len(self._connections) >= MAX_CONNECTIONS:
            self._connections.remove(idlest := min(self._connections, key=last_activity_s))
            _abort(idlest)

    def check_trust(self, certificate: bytes | None, peer: str) -> None:
        if self._credentials and not self._credentials.trusts(certificate):
            self._refusals.warn(f"Refused an OPC UA client at {peer}, which has no certificate from plc.trusted.")
            raise ServiceError(StatusCodes.BadSecurityChecksFailed)

    def disconnect_all(self) -> None:
        for connection in self._connections:
            _abort(connection)


class _TrustCheckingProcessor(UaProcessor):
    """Refuses every request but discovery, unless the channel was opened with a trusted certificate.

    asyncua's public hooks are not enough: the certificate validator sees only a certificate that the client claims,
    and the user manager is asked only after a channel has been attached to the session whose token it names.
    """

    pool: _ConnectionPool

    async def _process_message(
        self, typeid: ua.NodeId, requesthdr: ua.RequestHeader, seqhdr: ua.SequenceHeader, body: Buffer
    ) -> bool:
        if typeid.NamespaceIndex != 0 or typeid.Identifier not in _DISCOVERY:
            certificate = self._connection.security_policy.peer_certificate if self._connection.is_open() else None
            self.pool.check_trust(certificate, self.name[0])
        return await super()._process_message(typeid, requesthdr, seqhdr, body)


class _OpcUaConnection(OPCUAProtocol):
    """Bounds the memory that one client can take, which asyncua's limits do only once a whole chunk has arrived."""

    pool: _ConnectionPool

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.pool.make_room()
        super().connection_made(transport)
        self.processor = processor = _TrustCheckingProcessor(
            self.iserver, cast(asyncio.Transport, transport), self.limits
        )
        processor.pool = self.pool
        processor.set_policies(self.policies)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # asyncua would collect whatever length a header announces.
        header = self._buffer[:8]
        known = header[:3] in (b"HEL", b"OPN", b"MSG", b"CLO")
        if len(header) == 8 and not (known and int.from_bytes(header[4:], "little") <= self.limits.max_recv_buffer):
            _abort(self)

    def pause_writing(self) -> None:
        """A client that does not take its replies must not fill our memory."""
        if self.transport:
            self.transport.pause_reading()

    def resume_writing(self) -> None:
        if self.transport:
            self.transport.resume_reading()


def _abort(connection: OPCUAProtocol) -> None:
    if connection.transport:
        connection.transport.abort()
