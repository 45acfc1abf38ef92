"""The signals as OPC UA variables, and the sessions that read and write them."""

import math
import time
from datetime import UTC

from asyncua import ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.internal_server import InternalServer
from asyncua.server.internal_session import InternalSession
from asyncua.server.server import Server
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.status_codes import StatusCodes

from flawline_drivers.plc.board import Board
from flawline_drivers.plc.registers import counts
from flawline_drivers.plc.signals import COMMANDS, GROUPS, SIGNALS, Kind, Signal, Value

NAMESPACE_URI = "urn:flawline:signals"
NAMESPACE = 2

_TYPES = {
    Kind.BOOL: ua.VariantType.Boolean,
    Kind.UINT: ua.VariantType.UInt16,
    Kind.DINT: ua.VariantType.Int32,
    Kind.STRING: ua.VariantType.String,
}


def _node_id(name: str) -> ua.NodeId:
    return ua.NodeId.from_string(f"ns={NAMESPACE};s={name}")


def _type(signal: Signal) -> ua.VariantType:
    return _TYPES[signal.kind] if signal.step == 1 else ua.VariantType.Double


def _variant(signal: Signal, value: Value) -> ua.Variant:
    if signal.step != 1:
        value = float(value)
    elif signal.kind is Kind.BOOL:
        value = bool(value)
    elif signal.kind is not Kind.STRING:
        value = counts(signal, value)
    return ua.Variant(value, _type(signal))


_COMMANDS = {_node_id(signal.name): signal for signal in COMMANDS}
# A subscriber that acts on a new sequence number should have the rest of the box by then.
_SHOWN = [(_node_id(signal.name), signal) for signal in sorted(SIGNALS, key=lambda s: s.name.endswith("_sequence"))]


class SignalServer(InternalServer):
    def __init__(self, board: Board) -> None:
        super().__init__()
        self.board = board
        self._shown: dict[str, Value] = {}

    async def add_signals(self, server: Server) -> None:
        await server.register_namespace(NAMESPACE_URI)
        values = self.board.read(time.monotonic())
        root = await server.nodes.objects.add_object(_node_id("Flawline"), f"{NAMESPACE}:Flawline")
        for title, group in GROUPS.items():
            folder = await root.add_folder(_node_id(title), f"{NAMESPACE}:{title}")
            for signal in group:
                name = signal.name
                node = await folder.add_variable(_node_id(name), f"{NAMESPACE}:{name}", _variant(signal, values[name]))
                meaning = ua.DataValue(ua.Variant(ua.LocalizedText(signal.meaning)))
                await node.write_attribute(AttributeIds.Description, meaning)
                await node.set_writable(signal in COMMANDS)

    async def refresh(self) -> None:
        values, now = self.board.read(time.monotonic()), ua.DateTime.now(UTC)
        for node_id, signal in _SHOWN:
            if (value := values[signal.name]) != self._shown.get(signal.name):
                self._shown[signal.name] = value
                shown = ua.DataValue(_variant(signal, value), SourceTimestamp=now, ServerTimestamp=now)
                await self.aspace.write_attribute_value(node_id, AttributeIds.Value, shown)

    def create_session(self, name: str, user: User | None = None, external: bool = False) -> InternalSession:
        user = user or User(role=UserRole.Anonymous)
        return Session(self, self.aspace, self.subscription_service, name, user=user, external=external)


class Session(InternalSession):
    """A client, which is to the board what a connection is in Modbus."""

    iserver: SignalServer

    def touch(self) -> None:
        super().touch()
        if self.is_activated():
            self.iserver.board.heard(time.monotonic())

    async def read(self, params: ua.ReadParameters) -> list[ua.DataValue]:
        await self.iserver.refresh()
        return await super().read(params)

    async def write(self, params: ua.WriteParameters) -> list[ua.StatusCode]:
        return [ua.StatusCode(ua.UInt32(self._command(write))) for write in params.NodesToWrite]

    async def close_session(self, delete_subs: bool = True) -> None:
        self.iserver.board.hang_up(self)
        await super().close_session(delete_subs)

    def _command(self, write: ua.WriteValue) -> int:
        signal, variant = _COMMANDS.get(write.NodeId), write.Value.Value
        if not signal or write.AttributeId != AttributeIds.Value:
            return StatusCodes.BadNotWritable
        if not variant or variant.VariantType != _type(signal) or not isinstance(variant.Value, int | float):
            return StatusCodes.BadTypeMismatch
        if not math.isfinite(variant.Value) or abs(variant.Value) / signal.step >= 2**31:
            return StatusCodes.BadOutOfRange
        self.iserver.board.write(signal.name, variant.Value, self, time.monotonic())
        return StatusCodes.Good
