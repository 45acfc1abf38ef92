"""Drives a remote I/O block as a Modbus TCP client."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu

from flawline_drivers.errors import DeviceError
from flawline_drivers.plc.base import Fault, Plc
from flawline_drivers.plc.board import Board
from flawline_drivers.plc.link import Link, pause
from flawline_drivers.plc.registers import from_words, to_words
from flawline_drivers.plc.settings import BLOCK_INPUTS, BLOCK_OUTPUTS, ModbusClientSettings
from flawline_drivers.plc.signals import PRESSES, Kind, Signal, Value
from flawline_drivers.settings import Endpoint

log = logging.getLogger(__name__)

OUTPUT_S = 0.01
INPUT_S = 0.04
REFRESH_S = 0.2
"""Unchanged outputs are written this often too, for a block that has restarted or whose watchdog counts writes."""
MARKER_S = 0.05
REPLY_S = 1.0
RETRY_S = 0.5

_FAILURES = (DeviceError, ModbusException, OSError)

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)  # It would log every attempt to reconnect.


@dataclass
class Run:
    """Signals at neighbouring addresses, which travel in one request."""

    bits: bool
    address: int
    signals: list[Signal]

    @property
    def count(self) -> int:
        return sum(signal.words for signal in self.signals)


def _runs(wiring: Mapping[str, int], signals: Mapping[str, Signal]) -> list[Run]:
    runs: list[Run] = []
    for bits, address, name in sorted((signals[name].kind is Kind.BOOL, at, name) for name, at in wiring.items()):
        if not runs or (runs[-1].bits, runs[-1].address + runs[-1].count) != (bits, address):
            runs.append(Run(bits, address, []))
        runs[-1].signals.append(signals[name])
    return runs


class Visit:
    """One connection to the block. Any failure ends it, since a late reply could answer the next request."""

    def __init__(self, settings: ModbusClientSettings, board: Board) -> None:
        host, port = Endpoint.parse(settings.address)
        self._client = AsyncModbusTcpClient(host, port=port, timeout=REPLY_S, retries=0, reconnect_delay=0)
        self._settings = settings
        self._board = board
        self._outputs = _runs(settings.outputs, BLOCK_OUTPUTS)
        self._inputs = _runs(settings.inputs, BLOCK_INPUTS)
        self._written: dict[int, list[int]] = {}
        self._seen_released: set[str] = set()
        self._markers = board.read(time.monotonic())["marker_count"]
        self._refreshed_s = self._read_s = self._marked_s = float("-inf")

    async def set_up(self) -> None:
        await self._connect()
        for write in self._settings.on_connect:
            await self._write_register(write.address, write.value, "on_connect")

    async def probe(self) -> None:
        """Read every wired address, and write nothing."""
        await self._connect()
        for run in self._outputs:
            read = self._client.read_coils if run.bits else self._client.read_holding_registers
            self._check(await read(run.address, count=run.count, device_id=self._settings.unit), run.address, "outputs")
        await self._read_inputs()

    async def cycle(self, now_s: float) -> None:
        values = self._board.read(now_s)
        if values["marker_count"] != self._markers:
            self._markers, self._marked_s = values["marker_count"], now_s
        values["marker"] = values["marker"] or now_s - self._marked_s < MARKER_S
        if now_s - self._refreshed_s >= REFRESH_S:
            self._refreshed_s = now_s
            self._written.clear()
            if (watchdog := self._settings.watchdog) and values["fault"] != Fault.SERVICE:
                food = int(values["heartbeat"]) % 0xFFFF + 1 if watchdog.value is None else watchdog.value
                await self._write_register(watchdog.address, food, "watchdog")
        await self.write_outputs(values)
        if now_s - self._read_s >= INPUT_S:
            self._read_s = now_s
            await self._read_inputs()

    async def write_outputs(self, values: Mapping[str, Value]) -> None:
        unit = self._settings.unit
        for index, run in enumerate(self._outputs):
            words = [word for signal in run.signals for word in to_words(signal, values[signal.name])]
            if words == self._written.get(index):
                continue
            if run.bits:
                reply = await self._client.write_coils(run.address, [bool(word) for word in words], device_id=unit)
            else:
                reply = await self._client.write_registers(run.address, words, device_id=unit)
            self._check(reply, run.address, "outputs")
            self._written[index] = words

    def close(self) -> None:
        self._client.close()
        self._board.hang_up(self)

    async def _connect(self) -> None:
        if not await self._client.connect():
            raise DeviceError("cannot be reached; check plc.address and the cable")

    async def _read_inputs(self) -> None:
        for run in self._inputs:
            read = self._client.read_discrete_inputs if run.bits else self._client.read_input_registers
            reply = await read(run.address, count=run.count, device_id=self._settings.unit)
            self._check(reply, run.address, "inputs")
            words = list(reply.bits if run.bits else reply.registers)
            if len(words) < run.count:
                raise DeviceError("gives short replies")
            for signal in run.signals:
                value, words = from_words(signal, words[: signal.words]), words[signal.words :]
                if not value:
                    self._seen_released.add(signal.name)
                # A button that is already down when we connect may be stuck, or was counted before.
                if signal.name not in PRESSES or signal.name in self._seen_released:
                    self._board.write(signal.name, value, self, time.monotonic())

    async def _write_register(self, address: int, value: int, key: str) -> None:
        self._check(await self._client.write_register(address, value, device_id=self._settings.unit), address, key)

    @staticmethod
    def _check(reply: ModbusPdu, address: int, key: str) -> None:
        if reply.isError():
            raise DeviceError(f"refuses address {address}; check plc.{key} and plc.unit")


def _describe(settings: ModbusClientSettings, error: Exception) -> str:
    problem = str(error) if isinstance(error, DeviceError) else "does not answer; check plc.unit and the cable"
    return f"The I/O block at {settings.address} {problem}."


async def _serve(settings: ModbusClientSettings, board: Board, closing: asyncio.Event) -> None:
    # The block holds our last outputs. Writing before the line has spoken would clear a latched stop.
    while not board.started.is_set() and not closing.is_set():
        await pause(closing, OUTPUT_S)
    complaint = ""
    last_visit = not board.started.is_set()
    while not last_visit:
        last_visit = closing.is_set()
        visit = Visit(settings, board)
        try:
            await visit.set_up()
            while not closing.is_set():
                await visit.cycle(time.monotonic())
                board.heard(time.monotonic())
                if complaint:
                    log.info("The I/O block at %s is back.", settings.address)
                    complaint = ""
                await asyncio.sleep(OUTPUT_S)
            await visit.write_outputs(board.read(time.monotonic()))
            return
        except _FAILURES as error:
            if (problem := _describe(settings, error)) != complaint:
                log.warning("%s Trying again.", problem)
                complaint = problem
        finally:
            visit.close()
        await pause(closing, RETRY_S)


def open_link(settings: ModbusClientSettings) -> Plc:
    return Link(partial(_serve, settings))


def probe(settings: ModbusClientSettings) -> None:
    async def visit() -> None:
        with contextlib.closing(Visit(settings, Board())) as block:
            await block.probe()

    try:
        asyncio.run(visit())
    except _FAILURES as error:
        raise DeviceError(_describe(settings, error)) from error
