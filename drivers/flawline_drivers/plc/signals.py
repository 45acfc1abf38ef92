"""The one table of signals, behind the Modbus map, the OPC UA nodes and the tables in docs/plc.md.

`python -m flawline_drivers.plc.signals` prints those tables.
"""

import math
from dataclasses import dataclass
from enum import Enum

MAP_VERSION = 1

SignalValue = bool | int | float | str


class PlcType(Enum):
    """A signal's data type, named as in IEC 61131-3."""

    BOOL = "BOOL"
    UINT = "UINT"
    DINT = "DINT"
    STRING = "STRING"


@dataclass(frozen=True, slots=True)
class Signal:
    address: int | None
    """The address of its first Modbus register, from 0. A text signal has none."""
    name: str
    kind: PlcType
    meaning: str
    step: float = 1
    """What one count of a register is worth. A signal with a finer step than 1 is a real number in OPC UA."""
    unit: str = ""
    wraps: bool = False
    """Past its register's range it starts again from 0, where others stay at their limit."""

    @property
    def words(self) -> int:
        return 2 if self.kind is PlcType.DINT else 1


def to_counts(signal: Signal, value: SignalValue) -> int:
    """The value in steps, within the range of the signal's type."""
    low, high = (-(2**31), 2**31 - 1) if signal.kind is PlcType.DINT else (0, 0xFFFF)
    steps = float(value) / signal.step
    if math.isnan(steps):
        return 0
    if signal.wraps and high < steps < math.inf:
        return round(steps) % (high + 1)
    return round(min(max(steps, low), high))


def _box(first: int, prefix: str) -> tuple[Signal, ...]:
    return (
        Signal(first, f"{prefix}_sequence", PlcType.UINT, "1 to 65535, then 1 again. 0: there is no box."),
        Signal(first + 1, f"{prefix}_class", PlcType.UINT, "The number of the defect's class."),
        Signal(first + 2, f"{prefix}_defect_id", PlcType.DINT, "The defect's id in the store and reports.", wraps=True),
        Signal(first + 4, f"{prefix}_across_mm", PlcType.DINT, "Its place across the web.", 0.1, "mm"),
        Signal(first + 6, f"{prefix}_along_mm", PlcType.DINT, "Its place along the roll.", 0.1, "mm", wraps=True),
        Signal(first + 8, f"{prefix}_width_mm", PlcType.DINT, "Its size across the web.", 0.1, "mm"),
        Signal(first + 10, f"{prefix}_length_mm", PlcType.DINT, "Its size along the web, when first seen.", 0.1, "mm"),
        Signal(first + 12, f"{prefix}_score", PlcType.UINT, "Its strength: 1.00 is the alarm threshold.", 0.01),
        Signal(first + 13, f"{prefix}_roll_number", PlcType.DINT, "The roll on which it lies."),
        Signal(first + 15, f"{prefix}_withdrawn", PlcType.BOOL, "It has turned out to be no defect."),
        Signal(None, f"{prefix}_label", PlcType.STRING, "The name of its class."),
    )


STATUS = (
    Signal(0, "heartbeat", PlcType.UINT, "Counts up to 10 times a second while the service lives.", wraps=True),
    Signal(1, "inspection_ok", PlcType.BOOL, "Material is being judged, or the web is known to stand still."),
    Signal(2, "warning", PlcType.BOOL, "A rule warns."),
    Signal(3, "stop_request", PlcType.BOOL, "A rule asks for a stop. Latched until `acknowledge`."),
    Signal(4, "marker", PlcType.BOOL, "A defect is under the marker."),
    Signal(5, "box_ready", PlcType.BOOL, "A box waits to be taken."),
    Signal(6, "heartbeat_bit", PlcType.BOOL, "Changes about once a second while the service lives."),
    Signal(7, "fault", PlcType.UINT, "The most serious thing that is wrong; see the fault codes."),
    Signal(8, "article_number", PlcType.UINT, "The article being inspected."),
    Signal(9, "marker_count", PlcType.UINT, "Counts `marker` pulses, for a scan too slow to see them.", wraps=True),
    Signal(10, "position_mm", PlcType.DINT, "The camera's place along the roll.", 0.1, "mm", wraps=True),
    Signal(12, "roll_number", PlcType.DINT, "The roll being inspected."),
    Signal(14, "roll_defects", PlcType.DINT, "Defects on this roll so far."),
    Signal(16, "boxes_waiting", PlcType.UINT, "Boxes in the queue, with the one on show."),
    Signal(17, "box_overflows", PlcType.UINT, "Boxes dropped from a full queue since the service started.", wraps=True),
    Signal(18, "map_version", PlcType.UINT, f"{MAP_VERSION} for this map."),
    Signal(56, "withdrawn_defect_id", PlcType.DINT, "The last defect that was withdrawn, or 0.", wraps=True),
)
OLDEST_BOX = _box(20, "box")
NEWEST_BOX = _box(40, "newest")
COMMANDS = (
    Signal(60, "acknowledge", PlcType.BOOL, "Press to clear the stop requests that the PLC has seen."),
    Signal(61, "new_roll", PlcType.BOOL, "Press to end this roll and start the next."),
    Signal(62, "machine_running", PlcType.BOOL, "1 while the web should be moving."),
    Signal(63, "article_request", PlcType.UINT, "The article to change to. 0: no request."),
    Signal(64, "speed_mm_s", PlcType.DINT, "The web's speed, for a camera with no encoder.", 0.01, "mm/s"),
    Signal(66, "box_taken", PlcType.UINT, "Write `box_sequence` here to take that box from the queue."),
)
MOTION_SIGNALS = frozenset({"machine_running", "speed_mm_s"})
PRESSES = ("acknowledge", "new_roll")
GROUPS = {"Status": STATUS, "Oldest box": OLDEST_BOX, "Newest box": NEWEST_BOX, "Commands": COMMANDS}
SIGNALS = tuple(signal for group in GROUPS.values() for signal in group)


def register_map() -> str:
    """The tables of docs/plc.md."""
    lines = []
    for title, group in GROUPS.items():
        lines += [f"### {title}", "", "| Address | Name | Type | One count | Meaning |", "|---|---|---|---|---|"]
        for signal in group:
            first = signal.address
            place = "OPC UA only" if first is None else f"{first}–{first + 1}" if signal.words == 2 else str(first)
            count = "" if signal.step == 1 else f"{signal.step} {signal.unit}".strip()
            lines.append(f"| {place} | `{signal.name}` | {signal.kind.value} | {count} | {signal.meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(register_map())
