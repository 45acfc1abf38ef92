"""Makes stored or computed web behave like a camera."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass

from flawline_drivers.camera.base import End, Frame, LossReason, Lost, Pixels

FRAME_S = 0.015
BUFFER_S = 1.0
MAX_FRAME_LINES = 1024


@dataclass(frozen=True, slots=True)
class SourceSection:
    """A length of replayed or simulated web with no break in it."""

    lines: int
    read_lines: Callable[[int, int], Pixels]
    """Takes a first line within the section and a count of lines, and returns their pixels."""
    break_after: bool = False


SourceSections = Generator[SourceSection | Lost | None]
"""The generator yields None when it has waited briefly and the next section is still not ready."""


class PacedCamera:
    """Delivers sections as frames at the line rate. As with a real camera, a late reader loses lines."""

    top_speed_mm_s = None

    def __init__(self, sections: SourceSections, line_rate_hz: float | None) -> None:
        self._sections = sections
        self._line_rate_hz = line_rate_hz
        self._current: SourceSection | Lost | End | None = None
        self._offset = 0
        self._line = 0
        self._start_s: float | None = None

    @property
    def waits(self) -> bool:
        return self._line_rate_hz is None

    def read(self, timeout_s: float) -> Frame | Lost | End | None:
        asked_s = time.monotonic()
        if self._start_s is None:
            self._start_s = asked_s
        while self._current is None:
            before_s = time.monotonic()
            self._current = next(self._sections, End())
            if self._current is None:
                # A slow disk holds the web back. Calling that overload would blame the reader.
                self._start_s += time.monotonic() - before_s
                if time.monotonic() - asked_s >= timeout_s:
                    return None
        current = self._current
        if isinstance(current, End):
            return current

        left = current.lines - self._offset
        if (rate_hz := self._line_rate_hz) is None:
            count = left if isinstance(current, Lost) else min(left, MAX_FRAME_LINES)
            return self._deliver(current, count, time.monotonic())

        late_s = time.monotonic() - self._start_s - self._line / rate_hz
        count = min(left, MAX_FRAME_LINES, max(1, round(rate_hz * FRAME_S)))
        if late_s > BUFFER_S + count / rate_hz:
            return self._drop(max(1, int((late_s - BUFFER_S / 2) * rate_hz)))
        due_s = self._start_s + (self._line + count) / rate_hz
        time.sleep(max(0.0, min(due_s, asked_s + timeout_s) - time.monotonic()))
        return self._deliver(current, count, due_s) if time.monotonic() >= due_s else None

    def set_speed(self, speed_mm_s: float) -> None:
        pass

    def close(self) -> None:
        self._sections.close()

    def _deliver(self, current: SourceSection | Lost, count: int, captured_s: float) -> Frame | Lost:
        first = self._offset
        self._advance(current, count)
        if isinstance(current, Lost):
            return Lost(count, current.reason)
        return Frame(current.read_lines(first, count), captured_s, current.break_after and self._offset == 0)

    def _drop(self, lines: int) -> Lost:
        dropped = 0
        while dropped < lines and isinstance(self._current, SourceSection | Lost):
            count = min(lines - dropped, self._current.lines - self._offset)
            self._advance(self._current, count)
            dropped += count
            self._current = self._current or next(self._sections, End())
        return Lost(dropped, LossReason.OVERLOAD)

    def _advance(self, current: SourceSection | Lost, count: int) -> None:
        self._line += count
        self._offset += count
        if self._offset == current.lines:
            self._current, self._offset = None, 0
