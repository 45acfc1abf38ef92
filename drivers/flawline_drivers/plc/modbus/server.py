"""The Modbus TCP server. pymodbus decodes and answers the requests.

We handle the connections ourselves, to restrict who connects and to know which client made each write.
"""

import asyncio
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from ipaddress import ip_address

from pymodbus.constants import ExcCodes
from pymodbus.exceptions import ModbusIOException
from pymodbus.framer.base import FramerSocket
from pymodbus.pdu import PDUexception

from flawline_drivers.listener import open_listener
from flawline_drivers.plc.admission import MAX_CONNECTIONS, RefusalLog
from flawline_drivers.plc.base import Plc
from flawline_drivers.plc.modbus.registers import ADDRESSED, MAP_REGISTERS, from_words, to_bits, to_registers
from flawline_drivers.plc.process_image import ProcessImage
from flawline_drivers.plc.settings import ModbusSettings, WordOrder
from flawline_drivers.plc.signals import COMMANDS, PlcType
from flawline_drivers.plc.threaded import ThreadedPlc

MAX_FRAME_BYTES = 254
BIT_FUNCTIONS = {1, 2, 5, 15}
FUNCTIONS = BIT_FUNCTIONS | {3, 4, 6, 16, 22, 23}

_COMMANDS = {address: signal for address, signal in ADDRESSED.items() if signal in COMMANDS}
_STOP_REQUEST = next(address for address, signal in ADDRESSED.items() if signal.name == "stop_request")


class ModbusConnection:
    """Answers one client's requests from the process image."""

    def __init__(self, image: ProcessImage, word_order: WordOrder = "high-first", host: str = "") -> None:
        self.last_request_s = float("-inf")
        self._image, self._word_order, self._host = image, word_order, host
        self._framer = FramerSocket(True, None)

    async def answer(self, frame: bytes) -> bytes:
        unit, function = frame[6:8]
        request = None
        if function in FUNCTIONS:
            with suppress(ModbusIOException):
                _, request = self._framer.handleFrame(frame, 0, 0)
        if request is None:
            code = ExcCodes.ILLEGAL_VALUE if function in FUNCTIONS else ExcCodes.ILLEGAL_FUNCTION
            request = PDUexception(unit, function, code)
        response = await request.build_response(self._get, self._set)
        if not response.isError():
            self.last_request_s = time.monotonic()
            self._image.note_contact(self.last_request_s, self._host)
        return self._framer.intern_encode(response.to_bytes(), int.from_bytes(frame[:2]))

    async def _get(self, _unit: int, function: int, address: int, count: int) -> list[int] | list[bool] | ExcCodes:
        if address + count > MAP_REGISTERS:
            return ExcCodes.ILLEGAL_ADDRESS
        values = self._image.read(time.monotonic(), self if address <= _STOP_REQUEST < address + count else None)
        return (to_bits(values) if function in BIT_FUNCTIONS else to_registers(values, self._word_order))[
            address : address + count
        ]

    async def _set(self, _unit: int, function: int, address: int, words: Sequence[int]) -> ExcCodes | None:
        """Writes whole commands, and all of them or none."""
        commands = {}
        while words:
            signal = _COMMANDS.get(address)
            if (
                not signal
                or len(words) < signal.words
                or (function in BIT_FUNCTIONS and signal.kind is not PlcType.BOOL)
            ):
                return ExcCodes.ILLEGAL_ADDRESS
            if signal.kind is PlcType.BOOL and words[0] > 1:
                return ExcCodes.ILLEGAL_VALUE
            commands[signal.name] = from_words(signal, words[: signal.words], self._word_order)
            address, words = address + signal.words, words[signal.words :]
        for name, value in commands.items():
            self._image.write(name, value, self, time.monotonic(), self._host)
        return None


class ModbusServer:
    def __init__(self, settings: ModbusSettings, image: ProcessImage) -> None:
        self._allow, self._word_order = settings.allow, settings.word_order
        self._image = image
        self._connections: dict[ModbusConnection, asyncio.StreamWriter] = {}
        self._refusals = RefusalLog()

    async def handle_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        host, *_ = writer.get_extra_info("peername") or ("",)
        connection = ModbusConnection(self._image, self._word_order, host)
        try:
            if host and self._admit(connection, host, writer):
                while frame := await _read_frame(reader):
                    writer.write(await connection.answer(frame))
                    await writer.drain()
                    await asyncio.sleep(0)  # Buffered requests never wait, so a flood would starve other clients.
        except OSError, asyncio.IncompleteReadError:
            pass
        finally:
            self._connections.pop(connection, None)
            self._image.disconnect(connection)
            writer.close()

    def disconnect_all(self) -> None:
        for writer in self._connections.values():
            writer.transport.abort()

    def _admit(self, connection: ModbusConnection, host: str, writer: asyncio.StreamWriter) -> bool:
        if self._allow and not any(ip_address(host) in network for network in self._allow):
            self._refusals.warn(f"Refused a Modbus connection from {host}, which is not in plc.allow.")
            return False
        if len(self._connections) == MAX_CONNECTIONS:
            # Refusing the newcomer would lock out a PLC that comes back to find its own dead connections.
            quietest = min(self._connections, key=lambda other: other.last_request_s)
            self._connections.pop(quietest).transport.abort()
        self._connections[connection] = writer
        return True


async def _read_frame(reader: asyncio.StreamReader) -> bytes | None:
    """Returns None for anything but a Modbus frame, after which the stream cannot be trusted."""
    header = await reader.readexactly(6)
    protocol, length = int.from_bytes(header[2:4]), int.from_bytes(header[4:])
    return header + await reader.readexactly(length) if protocol == 0 and 2 <= length <= MAX_FRAME_BYTES else None


async def _serve(
    settings: ModbusSettings, listener: socket.socket, image: ProcessImage, closing: asyncio.Event
) -> None:
    server = ModbusServer(settings, image)
    listening = await asyncio.start_server(server.handle_client, sock=listener)
    await closing.wait()
    listening.close()
    server.disconnect_all()
    await asyncio.sleep(0.01)  # Lets each `handle_client` see its connection end, rather than be cancelled.


def open_modbus_server(settings: ModbusSettings) -> Plc:
    return ThreadedPlc(partial(_serve, settings, open_listener(settings.listen)))
