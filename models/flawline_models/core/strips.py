"""Cutting an endless web into strips that carry their own context."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.unsignedinteger[Any]]
"""Grey (lines, columns) or RGB (lines, columns, 3), C-contiguous, over the full range of uint8 or uint16."""

BAND_LINES = 32
"""Strips are cut between bands, and no finding leaves its band. So findings do not depend on where the cuts fall."""

MAX_CONTEXT_LINES = 256
STRIP_LINES = 512


@dataclass(frozen=True, slots=True)
class Strip:
    """Lines to judge, between lines of context. Less context than was asked for means that the web breaks there."""

    pixels: Pixels
    above: int
    """Rows of context before the first line to judge."""
    lines: int
    """Rows to judge: whole bands, unless a break follows."""
    first_line: int
    """The first line to judge, counted from the last break: a multiple of BAND_LINES."""

    @classmethod
    def whole(cls, pixels: Pixels) -> Strip:
        return cls(pixels, 0, len(pixels), 0)

    @property
    def below(self) -> int:
        return len(self.pixels) - self.above - self.lines

    @property
    def bands(self) -> int:
        return -(-self.lines // BAND_LINES)

    @property
    def core(self) -> Pixels:
        return self.pixels[self.above : self.above + self.lines]

    def with_context(self, lines: int) -> Strip:
        """The same strip with at most `lines` of context on each side."""
        above = min(self.above, lines)
        return Strip(
            self.pixels[self.above - above : self.above + self.lines + lines], above, self.lines, self.first_line
        )


class StripCutter:
    """Takes lines as they come and gives strips. `context_lines` and `strip_lines` may be changed between strips."""

    def __init__(self, context_lines: int, strip_lines: int = STRIP_LINES) -> None:
        self.context_lines = context_lines
        self.strip_lines = strip_lines
        self._frames: deque[tuple[int, Pixels]] = deque()
        self._cut = 0
        self._end = 0

    @property
    def waiting_lines(self) -> int:
        """Lines that have come and have not left in a final strip."""
        return self._end - self._cut

    def add(self, pixels: Pixels) -> list[Strip]:
        """The strips that these lines complete."""
        self._frames.append((self._end, pixels))
        self._end += len(pixels)
        strips = []
        while self.waiting_lines >= self.strip_lines + self.context_lines:
            strips.append(self._take(self.strip_lines, self.strip_lines))
        return strips

    def cut_provisional(self) -> tuple[Strip, int]:
        """All the waiting lines, and how many of them are final. The rest lack context, and will be cut again."""
        final = max(0, self.waiting_lines - self.context_lines) // BAND_LINES * BAND_LINES
        return self._take(self.waiting_lines, final), final

    def finish(self) -> list[Strip]:
        """The last strips before a break in the web."""
        strips = []
        while lines := min(self.waiting_lines, self.strip_lines):
            strips.append(self._take(lines, lines))
        self._frames.clear()
        self._cut = self._end = 0
        return strips

    def _take(self, lines: int, final: int) -> Strip:
        top, bottom = max(0, self._cut - self.context_lines), self._cut + lines + self.context_lines
        parts = [
            frame[max(0, top - start) : bottom - start]
            for start, frame in self._frames
            if top < start + len(frame) and start < bottom
        ]
        strip = Strip(parts[0] if len(parts) == 1 else np.concatenate(parts), self._cut - top, lines, self._cut)
        self._cut += final
        while self._frames[0][0] + len(self._frames[0][1]) <= self._cut - MAX_CONTEXT_LINES:
            self._frames.popleft()
        return strip
