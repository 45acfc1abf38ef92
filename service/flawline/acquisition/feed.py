"""From a camera's events to the backlog: full strips at once, and on a slow web whatever has waited too long."""

from flawline.acquisition.backlog import Backlog
from flawline.reasons import Reason
from flawline_drivers.camera.base import Frame, Lost
from flawline_models.core.strips import Strip, StripCutter

_BUSY_GROWTH = 4
_BUSY_BYTES = 8 << 20
"""While every worker is busy, lines would wait anyway. Taller strips then spend less on context and messages."""


class StripFeed:
    def __init__(self, backlog: Backlog, strip_lines: int, max_wait_s: float) -> None:
        self._backlog, self._strip_lines, self._max_wait_s = backlog, strip_lines, max_wait_s
        self._cutter = StripCutter(0, strip_lines)
        self._model_set = ""
        self._lines_since_break = 0
        self._newest_s = 0.0
        self._line_period_s = 0.0
        self._unsent_since_s: float | None = None
        self.captured = 0

    def use_model_set(self, model_set: str, context_lines: int) -> None:
        """It holds from the next strip on."""
        self._model_set, self._cutter.context_lines = model_set, context_lines

    def add(self, frame: Frame, workers: int) -> None:
        lines = len(frame.pixels)
        fitting = _BUSY_BYTES // (self._strip_lines * frame.pixels[0].nbytes)
        growth = max(1, min(fitting, _BUSY_GROWTH)) if self._backlog.unjudged >= workers else 1
        self._cutter.strip_lines = self._strip_lines * growth
        self._line_period_s = min(frame.captured_s - self._newest_s, self._max_wait_s) / lines if self.captured else 0.0
        self._newest_s = frame.captured_s
        self._lines_since_break += lines
        self.captured += lines
        strips = self._cutter.add(frame.pixels)
        if strips or self._unsent_since_s is None:
            self._unsent_since_s = frame.captured_s
        self._queue(strips + self._cutter.finish() if frame.break_after else strips, break_after=frame.break_after)

    def lose(self, lost: Lost, now_s: float) -> None:
        self.finish(now_s)
        self._backlog.add_gap(lost.lines, Reason(lost.reason), now_s)
        self.captured += lost.lines

    def finish(self, now_s: float) -> None:
        """The web breaks after the newest line. Lines that have their provisional verdict have not been waiting."""
        if self._unsent_since_s is None:
            self._newest_s = now_s
        self._queue(self._cutter.finish(), break_after=True)

    def send_overdue(self, now_s: float) -> None:
        """Send lines that have waited too long, unless the workers are behind anyway."""
        if self._unsent_since_s is None or now_s - self._unsent_since_s < self._max_wait_s:
            return
        if self._cutter.waiting_lines and not self._backlog.unjudged:
            self._backlog.add_strip(*self._cutter.cut_provisional(), self._model_set, self._newest_s, break_after=False)
            self._unsent_since_s = None

    def _queue(self, strips: list[Strip], *, break_after: bool) -> None:
        for strip in strips:
            later_lines = self._lines_since_break - (strip.first_line + strip.lines + strip.below)
            captured_s = self._newest_s - later_lines * self._line_period_s
            last = break_after and strip is strips[-1]
            self._backlog.add_strip(strip, strip.lines, self._model_set, captured_s, break_after=last)
        if break_after:
            self._lines_since_break, self._unsent_since_s = 0, None
