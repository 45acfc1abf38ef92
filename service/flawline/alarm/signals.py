"""The warning, the stop latch and the marker."""

import heapq

from flawline.config.tables import Alarm
from flawline.store.records import State, Totals

MAX_MARKS = 10_000


class Signals:
    def __init__(self, state: State, totals: Totals, settings: Alarm) -> None:
        self.settings = settings
        self._state, self._totals = state, totals
        self._warn_until_s = self._mark_until_s = -float("inf")
        self._marks_mm: list[float] = []

    def warn(self, now_s: float) -> None:
        self._warn_until_s = now_s + self.settings.warning_s

    def stop(self, reason: str) -> bool:
        """Latch the stop request. False if it was latched already."""
        if self._state.stop_reason:
            return False
        self._state.stop_reason = reason
        self._totals.stops += 1
        return True

    def mark_at(self, position_mm: float) -> None:
        """Pulse the marker when the camera's line of sight reaches this position."""
        if len(self._marks_mm) < MAX_MARKS:
            heapq.heappush(self._marks_mm, position_mm)

    def acknowledge(self) -> None:
        self._state.stop_reason, self._warn_until_s = "", -float("inf")

    def warning(self, now_s: float) -> bool:
        return now_s < self._warn_until_s

    def marker(self, position_mm: float, now_s: float) -> bool:
        while self._marks_mm and self._marks_mm[0] <= position_mm:
            heapq.heappop(self._marks_mm)
            self._mark_until_s = now_s + self.settings.marker_s
        return now_s < self._mark_until_s
