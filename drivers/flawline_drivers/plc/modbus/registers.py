"""Signals as Modbus registers."""

from collections.abc import Mapping, Sequence

from flawline_drivers.plc.settings import WordOrder
from flawline_drivers.plc.signals import SIGNALS, PlcType, Signal, SignalValue, to_counts

ADDRESSED = {signal.address: signal for signal in SIGNALS if signal.address is not None}
MAP_REGISTERS = 125
"""As many as one request can read. Those without a signal read 0."""


def to_words(signal: Signal, value: SignalValue, order: WordOrder) -> list[int]:
    number = to_counts(signal, value)
    return _swapped_for(order, [number >> 16 & 0xFFFF, number & 0xFFFF][-signal.words :])


def _swapped_for(order: WordOrder, words: Sequence[int]) -> list[int]:
    return list(reversed(words) if order == "low-first" else words)


def from_words(signal: Signal, words: Sequence[int], order: WordOrder) -> float:
    data = b"".join(word.to_bytes(2) for word in _swapped_for(order, words))
    return int.from_bytes(data, signed=signal.kind is PlcType.DINT) * signal.step


def to_registers(values: Mapping[str, SignalValue], order: WordOrder) -> list[int]:
    registers = [0] * MAP_REGISTERS
    for address, signal in ADDRESSED.items():
        registers[address : address + signal.words] = to_words(signal, values[signal.name], order)
    return registers


def to_bits(values: Mapping[str, SignalValue]) -> list[bool]:
    bits = [False] * MAP_REGISTERS
    for address, signal in ADDRESSED.items():
        bits[address] = signal.kind is PlcType.BOOL and bool(values[signal.name])
    return bits
