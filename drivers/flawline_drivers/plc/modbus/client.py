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
from flawline_drivers.plc.modbus.registers import from_words, to_words
from flawline_drivers.plc.process_image import ProcessImage
from flawline_drivers.plc.settings import BLOCK_INPUTS, BLOCK_OUTPUTS, ModbusClientSettings
from flawline_drivers.plc.signals import PRESSES, PlcType, Signal, SignalValue
from flawline_drivers.plc.threaded import ThreadedPlc, sleep_unless_closing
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
class AddressRange:
    """Signals at neighbouring addresses, which travel in one request."""

    is_bits: bool
    """True for coils and discrete inputs, and False for registers."""
    address: int
    signals: list[Signal]

    @property
    def count(self) -> int:
        return sum(signal.words for signal in self.signals)


def _address_ranges(wiring: Mapping[str, int], signals: Mapping[str, Signal]) -> list[AddressRange]:
    ranges: list[AddressRange] = []
    for is_bits, address, name in sorted((signals[name].kind is PlcType.BOOL, at, name) for name, at in wiring.items()):
        if not ranges or (ranges[-1].is_bits, ranges[-1].address + ranges[-1].count) != (is_bits, address):
            ranges.append(AddressRange(is_bits, address, []))
        ranges[-1].signals.append(signals[name])
    return ranges


class IoBlockSession:
    """One connection to the block. Any failure ends it, since a late reply could answer the next request."""

    def __init__(self, settings: ModbusClientSettings, image: ProcessImage) -> None:
        host, port = Endpoint.parse(settings.address)
        self._client = AsyncModbusTcpClient(host, port=port, timeout=REPLY_S, retries=0, reconnect_delay=0)
        self._settings = settings
        self._image = image
        self._outputs = _address_ranges(settings.outputs, BLOCK_OUTPUTS)
        self._inputs = _address_ranges(settings.inputs, BLOCK_INPUTS)
        self._written: dict[int, list[int]] = {}
        self._seen_released: set[str] = set()
        self._markers = image.read(time.monotonic())["marker_count"]
        self._refreshed_s = self._read_s = self._marked_s = float("-inf")

    async def set_up(self) -> None:
        await self._connect()
        for write in self._settings.on_connect:
            await self._write_register(write.address, write.value, "on_connect")

    async def probe(self) -> None:
        """Read every wired address, and write nothing."""
        await self._connect()
        for address_range in self._outputs:
            read = self._client.read_coils if address_range.is_bits else self._client.read_holding_registers
            self._check(
                await read(address_range.address, count=address_range.count, device_id=self._settings.unit),
                address_range.address,
                "outputs",
            )
        await self._read_inputs()

    async def cycle(self, now_s: float) -> None:
        values = self._image.read(now_s, self)
        if values["marker_count"] != self._markers:
            self._markers, self._marked_s = values["marker_count"], now_s
        values["marker"] = values["marker"] or now_s - self._marked_s < MARKER_S
        if now_s - self._refreshed_s >= REFRESH_S:
            self._refreshed_s = now_s
            self._written.clear()
            if (watchdog := self._settings.watchdog) and values["fault"] != Fault.SERVICE:
                feed_value = int(values["heartbeat"]) % 0xFFFF + 1 if watchdog.value is None else watchdog.value
                await self._write_register(watchdog.address, feed_value, "watchdog")
        await self.write_outputs(values)
        if now_s - self._read_s >= INPUT_S:
            self._read_s = now_s
            await self._read_inputs()

    async def write_outputs(self, values: Mapping[str, SignalValue]) -> None:
        unit, order = self._settings.unit, self._settings.word_order
        for index, address_range in enumerate(self._outputs):
            words = [word for signal in address_range.signals for word in to_words(signal, values[signal.name], order)]
            if words == self._written.get(index):
                continue
            if address_range.is_bits:
                reply = await self._client.write_coils(
                    address_range.address, [bool(word) for word in words], device_id=unit
                )
            else:
                reply = await self._client.write_registers(address_range.address, words, device_id=unit)
            self._check(reply, address_range.address, "outputs")
            self._written[index] = words

    def close(self) -> None:
        self._client.close()
        self._image.disconnect(self)

    async def _connect(self) -> None:
        if not await self._client.connect():
            raise DeviceError("cannot be reached; check plc.address and the cable")

    async def _read_inputs(self) -> None:
        for address_range in self._inputs:
            read = self._client.read_discrete_inputs if address_range.is_bits else self._client.read_input_registers
            reply = await read(address_range.address, count=address_range.count, device_id=self._settings.unit)
            self._check(reply, address_range.address, "inputs")
            words = list(reply.bits if address_range.is_bits else reply.registers)
            if len(words) < address_range.count:
                raise DeviceError("gives short replies")
            for signal in address_range.signals:
                value = from_words(signal, words[: signal.words], self._settings.word_order)
                words = words[signal.words :]
                if not value:
                    self._seen_released.add(signal.name)
                # A button that is already down when we connect may be stuck, or was counted before.
                if signal.name not in PRESSES or signal.name in self._seen_released:
                    self._image.write(signal.name, value, self, time.monotonic())

    async def _write_register(self, address: int, value: int, key: str) -> None:
        self._check(await self._client.write_register(address, value, device_id=self._settings.unit), address, key)

    @staticmethod
    def _check(reply: ModbusPdu, address: int, key: str) -> None:
        if reply.isError():
            raise DeviceError(f"refuses address {address}; check plc.{key} and plc.unit")


def _describe(settings: ModbusClientSettings, error: Exception) -> str:
    problem = str(error) if isinstance(error, DeviceError) else "does not answer; check plc.unit and the cable"
    return f"The I/O block at {settings.address} {problem}."


async def _serve(settings: ModbusClientSettings, image: ProcessImage, closing: asyncio.Event) -> None:
    # The block holds our last outputs. Writing before the line's first exchange would clear a latched stop.
    while not image.started.is_set() and not closing.is_set():
        await sleep_unless_closing(closing, OUTPUT_S)
    logged_problem = ""
    is_last_attempt = not image.started.is_set()
    while not is_last_attempt:
        is_last_attempt = closing.is_set()
        session = IoBlockSession(settings, image)
        try:
            await session.set_up()
            while not closing.is_set():
                await session.cycle(time.monotonic())
                image.note_contact(time.monotonic())
                if logged_problem:
                    log.info("The I/O block at %s is back.", settings.address)
                    logged_problem = ""
                await asyncio.sleep(OUTPUT_S)
            await session.write_outputs(image.read(time.monotonic()))
            return
        except _FAILURES as error:
            if (problem := _describe(settings, error)) != logged_problem:
                log.warning("%s Trying again.", problem)
                logged_problem = problem
        finally:
            session.close()
        await sleep_unless_closing(closing, RETRY_S)


def open_modbus_client(settings: ModbusClientSettings) -> Plc:
    return ThreadedPlc(partial(_serve, settings))


def probe(settings: ModbusClientSettings) -> None:
    async def probe_once() -> None:
        with contextlib.closing(IoBlockSession(settings, ProcessImage())) as session:
            await session.probe()

    try:
        asyncio.run(probe_once())
    except _FAILURES as error:
        raise DeviceError(_describe(settings, error)) from error
