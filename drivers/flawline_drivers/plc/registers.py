"""Signals as Modbus registers."""

import math
from collections.abc import Mapping, Sequence

from flawline_drivers.plc.signals import SIGNALS, Kind, Signal, Value

ADDRESSED = {signal.address: signal for signal in SIGNALS if signal.address is not None}
MAP_REGISTERS = 125
"""As many as one request can read. Those without a signal read 0."""


def counts(signal: Signal, value: Value) -> int:
    """The value in steps, within the range of the signal's type."""
    low, high = (-(2**31), 2**31 - 1) if signal.kind is Kind.DINT else (0, 0xFFFF)
    steps = float(value) / signal.step
    if math.isnan(steps):
        return 0
    if signal.wraps and high < steps < math.inf:
        return round(steps) % (high + 1)
    return round(min(max(steps, low), high))


def to_words(signal: Signal, value: Value) -> list[int]:
    """High word first."""
    number = counts(signal, value)
    return [number >> 16 & 0xFFFF, number & 0xFFFF][-signal.words :]


def from_words(signal: Signal, words: Sequence[int]) -> float:
    data = b"".join(word.to_bytes(2) for word in words)
    return int.from_bytes(data, signed=signal.kind is Kind.DINT) * signal.step


def to_registers(values: Mapping[str, Value]) -> list[int]:
    registers = [0] * MAP_REGISTERS
    for address, signal in ADDRESSED.items():
        registers[address : address + signal.words] = to_words(signal, values[signal.name])
    return registers


def to_bits(values: Mapping[str, Value]) -> list[bool]:
    bits = [False] * MAP_REGISTERS
    for address, signal in ADDRESSED.items():
        bits[address] = signal.kind is Kind.BOOL and bool(values[signal.name])
    return bits
