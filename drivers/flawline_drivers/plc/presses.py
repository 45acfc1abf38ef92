"""Finding the presses of a button in what clients write."""

from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

SINGLE_WRITE_S = 1.0
"""A first 1 that is not written again within this time is a press, not a held level."""
BOUNCE_S = 0.5


class Press(NamedTuple):
    writer: Hashable
    at_s: float
    stop_seen: int
    """The number of the stop request that its writer knew of."""


class PressDetector:
    """Finds presses in the writes of a cyclic PLC and of a one-off client alike.

    A 1 after a 0 is a press. A connection's first write may be a 1 too: a level that was held while we or the network
    were away, or a one-off command. Only the held level is written again, so a single 1 is a press.
    """

    def __init__(self) -> None:
        self._levels: dict[Hashable, bool] = {}
        self._single_write: Press | None = None
        self._last_high_s = -BOUNCE_S
        self._presses = deque[Press]()

    @property
    def held(self) -> bool:
        return any(self._levels.values())

    def write(self, level: bool, writer: Hashable, now_s: float, stop_seen: int = 0) -> None:
        before = self._levels.get(writer)
        self._levels[writer] = level
        if not level:
            self._count_single_write(writer)
            if before is None:
                self._last_high_s = -BOUNCE_S
            return
        if before is False:
            self._presses.append(Press(writer, now_s, stop_seen))
        elif before is None and now_s - self._last_high_s >= BOUNCE_S:
            self._single_write = Press(writer, now_s, stop_seen)
        elif self._single_write and self._single_write.writer == writer:
            self._single_write = None
        self._last_high_s = now_s

    def disconnect(self, writer: Hashable) -> None:
        self._count_single_write(writer)
        self._levels.pop(writer, None)

    def take_press(self, now_s: float) -> Press | None:
        if self._single_write and now_s - self._single_write.at_s >= SINGLE_WRITE_S:
            self._count_single_write(self._single_write.writer)
        return self._presses.popleft() if self._presses else None

    def _count_single_write(self, writer: Hashable) -> None:
        if self._single_write and self._single_write.writer == writer:
            self._presses.append(self._single_write)
            self._single_write = None
