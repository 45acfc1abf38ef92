"""The Modbus TCP server. pymodbus decodes and answers requests; connections are ours, to guard and to tell apart."""

import asyncio
import logging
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
from flawline_drivers.plc.base import Plc
from flawline_drivers.plc.board import Board
from flawline_drivers.plc.link import Link
from flawline_drivers.plc.registers import ADDRESSED, MAP_REGISTERS, from_words, to_bits, to_registers
from flawline_drivers.plc.settings import ModbusSettings
from flawline_drivers.plc.signals import COMMANDS, Kind

log = logging.getLogger(__name__)

MAX_CONNECTIONS = 32
MAX_FRAME_BYTES = 254
BIT_FUNCTIONS = {1, 2, 5, 15}
FUNCTIONS = BIT_FUNCTIONS | {3, 4, 6, 16, 22, 23}
REFUSAL_LOG_S = 60.0

_COMMANDS = {address: signal for address, signal in ADDRESSED.items() if signal in COMMANDS}


class Connection:
    """One client's view of the board."""

    def __init__(self, board: Board) -> None:
        self.asked_s = float("-inf")
        self._board = board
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
            self.asked_s = time.monotonic()
            self._board.heard(self.asked_s)
        return self._framer.intern_encode(response.to_bytes(), int.from_bytes(frame[:2]))

    async def _get(self, _unit: int, function: int, address: int, count: int) -> list[int] | list[bool] | ExcCodes:
        if address + count > MAP_REGISTERS:
            return ExcCodes.ILLEGAL_ADDRESS
        values = self._board.read(time.monotonic())
        return (to_bits(values) if function in BIT_FUNCTIONS else to_registers(values))[address : address + count]

    async def _set(self, _unit: int, function: int, address: int, words: Sequence[int]) -> ExcCodes | None:
        """Writes whole commands, and all of them or none."""
        commands = {}
        while words:
            signal = _COMMANDS.get(address)
            if not signal or len(words) < signal.words or (function in BIT_FUNCTIONS and signal.kind is not Kind.BOOL):
                return ExcCodes.ILLEGAL_ADDRESS
            if signal.kind is Kind.BOOL and words[0] > 1:
                return ExcCodes.ILLEGAL_VALUE
            commands[signal.name] = from_words(signal, words[: signal.words])
            address, words = address + signal.words, words[signal.words :]
        for name, value in commands.items():
            self._board.write(name, value, self, time.monotonic())
        return None


class Server:
    def __init__(self, settings: ModbusSettings, board: Board) -> None:
        self._allow = settings.allow
        self._board = board
        self._connections: dict[Connection, asyncio.StreamWriter] = {}
        self._refused_s = float("-inf")

    async def talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = Connection(self._board)
        try:
            if self._admit(connection, writer):
                while frame := await _read_frame(reader):
                    writer.write(await connection.answer(frame))
                    await writer.drain()
                    await asyncio.sleep(0)  # Buffered requests never wait, so a flood would starve other clients.
        except (OSError, asyncio.IncompleteReadError):
            pass
        finally:
            self._connections.pop(connection, None)
            self._board.hang_up(connection)
            writer.close()

    def hang_up(self) -> None:
        for writer in self._connections.values():
            writer.transport.abort()

    def _admit(self, connection: Connection, writer: asyncio.StreamWriter) -> bool:
        if not (peer := writer.get_extra_info("peername")):
            return False
        if self._allow and not any(ip_address(peer[0]) in network for network in self._allow):
            if time.monotonic() - self._refused_s > REFUSAL_LOG_S:
                self._refused_s = time.monotonic()
                log.warning("Refused a Modbus connection from %s, which is not in plc.allow.", peer[0])
            return False
        if len(self._connections) == MAX_CONNECTIONS:
            # Refusing the newcomer would lock out a PLC that comes back to find its own dead connections.
            quietest = min(self._connections, key=lambda other: other.asked_s)
            self._connections.pop(quietest).transport.abort()
        self._connections[connection] = writer
        return True


async def _read_frame(reader: asyncio.StreamReader) -> bytes | None:
    """None for anything but Modbus, after which the stream cannot be trusted."""
    header = await reader.readexactly(6)
    protocol, length = int.from_bytes(header[2:4]), int.from_bytes(header[4:])
    return header + await reader.readexactly(length) if protocol == 0 and 2 <= length <= MAX_FRAME_BYTES else None


async def _serve(settings: ModbusSettings, listener: socket.socket, board: Board, closing: asyncio.Event) -> None:
    server = Server(settings, board)
    listening = await asyncio.start_server(server.talk, sock=listener)
    await closing.wait()
    listening.close()
    server.hang_up()
    await asyncio.sleep(0.01)  # Lets each `talk` see its connection end, rather than be cancelled.


def open_link(settings: ModbusSettings) -> Plc:
    return Link(partial(_serve, settings, open_listener(settings.listen)))
