"""The signals as OPC UA variables."""

import math
import time
from collections.abc import Hashable
from datetime import UTC

from asyncua import ua
from asyncua.common.callback import CallbackType, ServerItemCallback
from asyncua.server.server import Server
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.status_codes import StatusCodes

from flawline_drivers.plc.process_image import ProcessImage
from flawline_drivers.plc.signals import COMMANDS, GROUPS, SIGNALS, PlcType, Signal, SignalValue, to_counts

NAMESPACE_URI = "urn:flawline:signals"
NAMESPACE = 2

_TYPES = {
    PlcType.BOOL: ua.VariantType.Boolean,
    PlcType.UINT: ua.VariantType.UInt16,
    PlcType.DINT: ua.VariantType.Int32,
    PlcType.STRING: ua.VariantType.String,
}


def _node_id(name: str) -> ua.NodeId:
    return ua.NodeId.from_string(f"ns={NAMESPACE};s={name}")


def _identity(name: str) -> tuple[ua.NodeId, ua.QualifiedName]:
    return _node_id(name), ua.QualifiedName(name, NAMESPACE)


def _type(signal: Signal) -> ua.VariantType:
    return _TYPES[signal.kind] if signal.step == 1 else ua.VariantType.Double


def _variant(signal: Signal, value: SignalValue) -> ua.Variant:
    if signal.step != 1:
        value = float(value)
    elif signal.kind is PlcType.BOOL:
        value = bool(value)
    elif signal.kind is not PlcType.STRING:
        value = to_counts(signal, value)
    return ua.Variant(value, _type(signal))


_COMMANDS = {_node_id(signal.name): signal for signal in COMMANDS}
# A subscriber that acts on a new sequence number should have the rest of the box by then.
_REFRESH_ORDER = [
    (_node_id(signal.name), signal) for signal in sorted(SIGNALS, key=lambda s: s.name.endswith("_sequence"))
]


class SignalNodes:
    """Keeps a server's variables up to date with the process image."""

    def __init__(self, server: Server, image: ProcessImage) -> None:
        self._server = server
        self._image = image
        self._shown: dict[str, SignalValue] = {}

    async def create(self) -> None:
        await self._server.register_namespace(NAMESPACE_URI)
        values = self._image.read(time.monotonic())
        root = await self._server.nodes.objects.add_object_with_id(*_identity("Flawline"))
        for title, group in GROUPS.items():
            folder = await root.add_folder_with_id(*_identity(title))
            for signal in group:
                name = signal.name
                node = await folder.add_variable_with_id(*_identity(name), _variant(signal, values[name]))
                meaning = ua.DataValue(ua.Variant(ua.LocalizedText(signal.meaning), ua.VariantType.LocalizedText))
                await node.write_attribute(AttributeIds.Description, meaning)
                await node.set_writable(signal in COMMANDS)
        self._server.subscribe_server_callback(CallbackType.PreRead, self._before_read)

    async def refresh(self) -> None:
        values, now = self._image.read(time.monotonic()), ua.DateTime.now(UTC)
        for node_id, signal in _REFRESH_ORDER:
            if (value := values[signal.name]) != self._shown.get(signal.name):
                self._shown[signal.name] = value
                shown = ua.DataValue(_variant(signal, value), SourceTimestamp=now, ServerTimestamp=now)
                await self._server.write_attribute_value(node_id, shown)

    async def _before_read(self, event: ServerItemCallback, _dispatcher: object) -> None:
        if event.is_external:
            await self.refresh()


def write_command(image: ProcessImage, write: ua.WriteValue, writer: Hashable, host: str) -> int:
    """Passes a client's write to the process image if it is a valid command, and returns its status code."""
    signal, variant = _COMMANDS.get(write.NodeId), write.Value.Value
    if not signal or write.AttributeId != AttributeIds.Value:
        return StatusCodes.BadNotWritable
    if not variant or variant.VariantType != _type(signal) or not isinstance(variant.Value, int | float):
        return StatusCodes.BadTypeMismatch
    if not math.isfinite(variant.Value) or abs(variant.Value) / signal.step >= 2**31:
        return StatusCodes.BadOutOfRange
    image.write(signal.name, variant.Value, writer, time.monotonic(), host)
    return StatusCodes.Good
