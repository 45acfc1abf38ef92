"""Resamples the lines that the sensor scanned into evenly spaced lines of web. It does no I/O.

A position is in web lines, where line n is centred on n. `lines_per_scan` is how many web lines pass
while the sensor scans one line.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flawline_drivers.camera.base import LossReason, Lost, Pixels

MAX_LINES_PER_SCAN = 1.5
"""Above this the scans lie too far apart to stand for the web between them."""
_MAX_EXTRAPOLATED_LOSSES = 3

WebEvents = list[Pixels | Lost]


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
        self.lines_delivered = 0

    def add_seen(self, pixels: Pixels, positions: NDArray[np.float64], lines_per_scan: float) -> WebEvents:
        events: WebEvents = []
        if positions[0] - self.lines_delivered > MAX_LINES_PER_SCAN:
            events = self.add_unseen(positions[0] - MAX_LINES_PER_SCAN, LossReason.LOST_FRAME)
        reached = np.maximum.accumulate(positions)
        end = math.floor(reached[-1] + 0.5) + 1
        if end - self.lines_delivered > MAX_LINES_PER_SCAN * (len(pixels) + 1) or lines_per_scan > MAX_LINES_PER_SCAN:
            return events + self.add_unseen(reached[-1], LossReason.LOST_FRAME)
        if end > self.lines_delivered:
            rows = np.searchsorted(reached, np.arange(self.lines_delivered, end) - 0.5).clip(max=len(pixels) - 1)
            events.append(pixels if np.array_equal(rows, np.arange(len(pixels))) else pixels[rows])
            self.lines_delivered = end
        return events

    def add_unseen(self, position: float, reason: LossReason) -> WebEvents:
        """Reports as lost whatever has not been delivered of the web up to `position`."""
        lines = math.floor(position + 0.5) + 1 - self.lines_delivered
        self.lines_delivered += max(0, lines)
        return [Lost(lines, reason)] if lines > 0 else []


class LineCountTracker:
    """Tracks the position by counting scans, each of which moves the web on by `lines_per_scan`."""

    def __init__(self, lines_per_scan: float = 1.0) -> None:
        self.lines_per_scan = lines_per_scan
        self._odometer = Odometer()
        self._position = -1.0

    def add_frame(self, pixels: Pixels) -> WebEvents:
        positions = self._position + self.lines_per_scan * np.arange(1, len(pixels) + 1, dtype=np.float64)
        self._position = float(positions[-1])
        return self._odometer.add_seen(pixels, positions, self.lines_per_scan)

    def add_lost(self, lines: int, reason: LossReason) -> WebEvents:
        self._position += self.lines_per_scan * lines
        return self._odometer.add_unseen(self._position, reason)


class EncoderTracker:
    """Tracks the position from an encoder's counts."""

    def __init__(self, lines_per_count: float, bits: int) -> None:
        self.first_reading: float | None = None
        """The counter at line 0, as lines from the counter's own zero."""
        self._lines_per_count = lines_per_count
        self._span = 1 << bits
        self._odometer = Odometer()
        self._count: int | None = None
        self._travel = 0
        self._origin = 0.0
        self._lines_per_scan = 1.0
        self._held: Pixels | None = None
        self._anchor = 0.0
        """The last position that is known."""
        self._scans_since_anchor = 0
        self._lost_in_a_row = 0

    def add_frame(self, pixels: Pixels, counts: Sequence[tuple[int, int]]) -> WebEvents:
        """`counts` pairs lines with their counts, from line 0 on.

        A frame with a count for its first line alone is held until the next frame's count says where it ended.
        """
        if self._count is None:
            self._count, self._origin = counts[0][1], self._odometer.lines_delivered
            self.first_reading = self._signed(self._count) * self._lines_per_count - self._origin
        lines, positions = [line for line, _ in counts], [self._locate(count) for _, count in counts]
        if self._scans_since_anchor:
            self._lines_per_scan = (positions[0] - self._anchor) / self._scans_since_anchor
        events = self._place_held(self._lines_per_scan)
        if self._lost_in_a_row:
            events += self._odometer.add_unseen(positions[0] - max(self._lines_per_scan, 1), LossReason.LOST_FRAME)
        self._anchor, self._scans_since_anchor, self._lost_in_a_row = positions[-1], len(pixels) - lines[-1], 0
        if lines[-1] < len(pixels) - 1:
            self._held = pixels
            return events
        if len(lines) > 1:
            self._lines_per_scan = (positions[-1] - positions[0]) / lines[-1]
        return events + self._odometer.add_seen(
            pixels, np.interp(np.arange(len(pixels)), lines, positions), self._lines_per_scan
        )

    def release(self) -> WebEvents:
        """Places the held frame without waiting for the next count, on the assumption that the speed is unchanged."""
        return self._place_held(self._lines_per_scan if self._lines_per_scan <= MAX_LINES_PER_SCAN else 1.0)

    def add_lost(self, lines: int, reason: LossReason) -> WebEvents:
        """Estimates the length of web in a lost frame. The next count corrects the estimate."""
        events = self.release()
        self._scans_since_anchor += lines
        self._lost_in_a_row += 1
        # After a few frames with no count, a web that stood still may have started.
        is_speed_known = self._lost_in_a_row <= _MAX_EXTRAPOLATED_LOSSES or self._lines_per_scan > 0.1
        lines_per_scan = self._lines_per_scan if is_speed_known else 1.0
        return events + self._odometer.add_unseen(
            self._anchor + lines_per_scan * (self._scans_since_anchor - 1), reason
        )

    def _signed(self, counts: int) -> int:
        return (counts + self._span // 2) % self._span - self._span // 2

    def _locate(self, count: int) -> float:
        assert self._count is not None
        self._travel += self._signed(count - self._count)
        self._count = count
        return self._origin + self._travel * self._lines_per_count

    def _place_held(self, lines_per_scan: float) -> WebEvents:
        held, self._held = self._held, None
        if held is None:
            return []
        return self._odometer.add_seen(
            held, self._anchor + lines_per_scan * np.arange(len(held), dtype=np.float64), lines_per_scan
        )
