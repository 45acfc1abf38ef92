"""From the lines that a sensor scanned to lines of new web. No I/O.

A position is in web lines, where line n is centred on n. Pace is the web lines that pass for each line scanned.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flawline_drivers.camera.base import LossReason, Lost, Pixels

MAX_PACE = 1.5
"""Above this the scans lie too far apart to stand for the web between them."""
_TRUSTED_MISSES = 3

Events = list[Pixels | Lost]


def frames_between(last_id: int, next_id: int, skips_zero: bool) -> int:
    """How many frame ids are missing. 16-bit GigE Vision ids skip zero as they wrap."""
    if next_id >= last_id:
        return max(0, next_id - last_id - 1)
    span = next(1 << bits for bits in (16, 32, 64) if last_id < 1 << bits)
    missing = span - last_id - 1 + next_id - (skips_zero and span == 1 << 16)
    return missing if 0 <= missing < 1 << 15 else 0  # else the counter was reset


class Odometer:
    """Gives each line of web once, seen or lost, however the web stops and reverses."""

    def __init__(self) -> None:
        self.given = 0

    def seen(self, pixels: Pixels, positions: NDArray[np.float64], pace: float) -> Events:
        events = (
            self.unseen(positions[0] - MAX_PACE, LossReason.LOST_FRAME) if positions[0] - self.given > MAX_PACE else []
        )
        reached = np.maximum.accumulate(positions)
        end = math.floor(reached[-1] + 0.5) + 1
        if end - self.given > MAX_PACE * (len(pixels) + 1) or pace > MAX_PACE:
            return events + self.unseen(reached[-1], LossReason.LOST_FRAME)
        if end > self.given:
            rows = np.searchsorted(reached, np.arange(self.given, end) - 0.5).clip(max=len(pixels) - 1)
            events.append(pixels if np.array_equal(rows, np.arange(len(pixels))) else pixels[rows])
            self.given = end
        return events

    def unseen(self, position: float, reason: LossReason) -> Events:
        """The web has come as far as `position`."""
        lines = math.floor(position + 0.5) + 1 - self.given
        self.given += max(0, lines)
        return [Lost(lines, reason)] if lines > 0 else []


class Counting:
    """Position by counting lines, each of which moves the web on by `pace`."""

    def __init__(self, pace: float = 1.0) -> None:
        self.pace = pace
        self._odometer = Odometer()
        self._position = -1.0

    def frame(self, pixels: Pixels) -> Events:
        positions = self._position + self.pace * np.arange(1, len(pixels) + 1, dtype=np.float64)
        self._position = float(positions[-1])
        return self._odometer.seen(pixels, positions, self.pace)

    def miss(self, lines: int, reason: LossReason) -> Events:
        self._position += self.pace * lines
        return self._odometer.unseen(self._position, reason)


class Encoder:
    """Position from an encoder's counts."""

    def __init__(self, lines_per_count: float, bits: int) -> None:
        self._lines_per_count = lines_per_count
        self._span = 1 << bits
        self._odometer = Odometer()
        self._count: int | None = None
        self._travel = 0
        self._origin = 0.0
        self._pace = 1.0
        self._held: Pixels | None = None
        self._anchor = 0.0
        """The last position that is known."""
        self._since = 0
        """Lines scanned from the anchor on."""
        self._misses = 0

    def frame(self, pixels: Pixels, counts: Sequence[tuple[int, int]]) -> Events:
        """`counts` pairs lines with their counts, from line 0 on.

        A frame with a count for its first line alone is held until the next frame's count says where it ended.
        """
        if self._count is None:
            self._count, self._origin = counts[0][1], self._odometer.given
        lines, positions = [line for line, _ in counts], [self._locate(count) for _, count in counts]
        if self._since:
            self._pace = (positions[0] - self._anchor) / self._since
        events = self._place_held(self._pace)
        if self._misses:
            events += self._odometer.unseen(positions[0] - max(self._pace, 1), LossReason.LOST_FRAME)
        self._anchor, self._since, self._misses = positions[-1], len(pixels) - lines[-1], 0
        if lines[-1] < len(pixels) - 1:
            self._held = pixels
            return events
        if len(lines) > 1:
            self._pace = (positions[-1] - positions[0]) / lines[-1]
        return events + self._odometer.seen(pixels, np.interp(np.arange(len(pixels)), lines, positions), self._pace)

    def release(self) -> Events:
        """No next frame is in sight, so take it that the held one went on as the web did before."""
        return self._place_held(self._pace if self._pace <= MAX_PACE else 1.0)

    def miss(self, lines: int, reason: LossReason) -> Events:
        """An estimate, for lines that came with no count. The next count puts it right."""
        events = self.release()
        self._since += lines
        self._misses += 1
        # After a few frames with no count, a web that stood still may have started.
        pace = self._pace if self._misses <= _TRUSTED_MISSES or self._pace > 0.1 else 1.0
        return events + self._odometer.unseen(self._anchor + pace * (self._since - 1), reason)

    def _locate(self, count: int) -> float:
        assert self._count is not None
        self._travel += (count - self._count + self._span // 2) % self._span - self._span // 2
        self._count = count
        return self._origin + self._travel * self._lines_per_count

    def _place_held(self, pace: float) -> Events:
        held, self._held = self._held, None
        if held is None:
            return []
        return self._odometer.seen(held, self._anchor + pace * np.arange(len(held), dtype=np.float64), pace)
