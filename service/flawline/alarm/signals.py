"""The warning, the stop latch and the marker, and what sets each of them."""

import heapq
import math
from collections.abc import Sequence

from flawline.alarm.events import EventLog
from flawline.alarm.health import Condition
from flawline.alarm.rules import RuleSet
from flawline.config.articles import Rule
from flawline.config.tables import AlarmSettings
from flawline.store.records import Defect, State, Totals

MAX_MARKS = 10_000


class Signals:
    def __init__(self, state: State, totals: Totals, events: EventLog) -> None:
        self.stop_reason, self.stops = state.stop_reason, totals.stops
        self._events = events
        self._settings, self._rule_set = AlarmSettings(), RuleSet(())
        self._warn_until_s = self._mark_until_s = -math.inf
        self._blind_since_s = math.inf
        self._marks_mm: list[float] = []

    def configure(self, settings: AlarmSettings, rules: Sequence[Rule]) -> None:
        self._settings = settings
        if tuple(rules) != self._rule_set.rules:
            self._rule_set = RuleSet(rules)

    def restore(self, defect: Defect, roll_start_mm: float) -> None:
        """The rules that this defect had met under an earlier process do not act again."""
        self._rule_set.apply(defect, roll_start_mm)

    def apply_rules(self, defect: Defect, roll_start_mm: float, now_s: float, wall_s: float, *, suspect: bool) -> None:
        for rule in self._rule_set.apply(defect, roll_start_mm, suspect=suspect):
            if rule.action == "warn":
                self._warn_until_s = now_s + self._settings.warning_s
            elif rule.action == "stop":
                self._stop(_stop_reason(defect, rule), wall_s)
            elif len(self._marks_mm) < MAX_MARKS:
                heapq.heappush(self._marks_mm, roll_start_mm + defect.along_mm + rule.distance_mm)

    def restart_blind_timer(self, now_s: float) -> None:
        self._blind_since_s = now_s

    def stop_if_blind(self, condition: Condition, now_s: float, wall_s: float) -> None:
        if condition.inspection_ok:
            self.restart_blind_timer(now_s)
        elif self._settings.when_blind == "stop" and now_s - self._blind_since_s >= self._settings.blind_s:
            self._stop(condition.text, wall_s)

    def acknowledge(self, now_s: float, wall_s: float) -> None:
        if self.stop_reason:
            self._events.add("acknowledge", self.stop_reason, wall_s)
        self.stop_reason, self._warn_until_s = "", -math.inf
        self.restart_blind_timer(now_s)

    def warning(self, now_s: float) -> bool:
        return now_s < self._warn_until_s

    def marker(self, position_mm: float, now_s: float) -> bool:
        """It pulses when the cameras' line of sight reaches the position of a mark."""
        while self._marks_mm and self._marks_mm[0] <= position_mm:
            heapq.heappop(self._marks_mm)
            self._mark_until_s = now_s + self._settings.marker_s
        return now_s < self._mark_until_s

    def _stop(self, reason: str, wall_s: float) -> None:
        if not self.stop_reason:
            self.stop_reason = reason
            self.stops += 1
            self._events.add("stop", reason, wall_s)


def _stop_reason(defect: Defect, rule: Rule) -> str:
    if rule.count > 1:
        what = f"{rule.count} defects within {rule.within_m:g} m"
    else:
        what = f"{defect.label} of {defect.width_mm:.0f} × {defect.length_mm:.0f} mm"
    return f"{what} at {defect.along_mm / 1000:.2f} m"
