"""`machine_running` and `speed_mm_s` as they were last written. A standstill holds only while its writer is heard."""

from dataclasses import dataclass

STANDSTILL_S = 30.0
"""A standstill is forgotten when the host that wrote it has been silent this long."""
CYCLIC_STANDSTILL_S = 3.0
"""The same for a PLC that has written in every scan, so that its silence is a fault."""
_CYCLIC_WRITES, _LONGEST_CYCLE_S = 10, 1.5


@dataclass
class _Level:
    value: float
    host: str
    written_s: float
    heard_s: float
    writes_in_a_row: int = 1

    def has_lapsed(self, now_s: float) -> bool:
        limit_s = CYCLIC_STANDSTILL_S if self.writes_in_a_row >= _CYCLIC_WRITES else STANDSTILL_S
        return self.value <= 0 and now_s - self.heard_s > limit_s


class MotionLevels:
    """It goes by host, since a PLC may open a connection for each request, and a display must not speak for it."""

    def __init__(self) -> None:
        self._levels: dict[str, _Level] = {}

    def write(self, name: str, value: float, host: str, now_s: float) -> None:
        last, level = self._levels.get(name), _Level(value, host, now_s, now_s)
        if last and last.host == host and now_s - last.written_s <= _LONGEST_CYCLE_S:
            level.writes_in_a_row += last.writes_in_a_row
        self._levels[name] = level
        self.note_contact(host, now_s)

    def note_contact(self, host: str, now_s: float) -> None:
        for level in self._levels.values():
            if level.host == host:
                level.heard_s = now_s

    def present(self, now_s: float) -> dict[str, float]:
        self._levels = {name: level for name, level in self._levels.items() if not level.has_lapsed(now_s)}
        return {name: level.value for name, level in self._levels.items()}
