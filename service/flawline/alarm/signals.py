"""The warning, the stop request and the marker, and what sets each of them."""

import heapq
import logging
import math
from collections.abc import Sequence

from flawline.alarm.events import EventLog
from flawline.alarm.health import Condition
from flawline.alarm.rules import RuleSet
from flawline.alarm.stops import StopLatch
from flawline.config.articles import Rule
from flawline.config.tables import AlarmSettings
from flawline.store.records import Defect

MAX_MARKS = 10_000

log = logging.getLogger(__name__)


class Signals:
    def __init__(self, stops: StopLatch, events: EventLog) -> None:
        self._stops, self._events = stops, events
        self._settings, self._rule_set = AlarmSettings(), RuleSet(())
        self._warn_until_s = self._mark_until_s = -math.inf
        self._blind_since_s = math.inf
        self._marks: list[tuple[float, int]] = []
        """A heap of positions, each with its defect."""

    def configure(self, settings: AlarmSettings, rules: Sequence[Rule]) -> None:
        self._settings = settings
        if tuple(rules) != self._rule_set.rules:
            self._rule_set = RuleSet(rules)

    def restore(self, defect: Defect, roll_start_mm: float) -> None:
        """The rules that this defect had met under an earlier process do not act again."""
        self._rule_set.apply(defect, roll_start_mm)

    def apply_rules(self, defect: Defect, roll_start_mm: float, now_s: float, wall_s: float, *, suspect: bool) -> None:
        if defect.state == "withdrawn":
            self._withdraw(defect, wall_s)
        for rule in self._rule_set.apply(defect, roll_start_mm, suspect=suspect):
            if rule.action == "warn":
                self._warn_until_s = now_s + self._settings.warning_s
            elif rule.action == "stop":
                self._stops.request(_stop_reason(defect, rule), defect.id, wall_s)
            elif len(self._marks) < MAX_MARKS:
                heapq.heappush(self._marks, (roll_start_mm + defect.along_mm + rule.distance_mm, defect.id))

    def restart_blind_timer(self, now_s: float) -> None:
        self._blind_since_s = now_s

    def stop_if_blind(self, condition: Condition, now_s: float, wall_s: float) -> None:
        if condition.inspection_ok:
            self.restart_blind_timer(now_s)
        elif self._settings.when_blind == "stop" and now_s - self._blind_since_s >= self._settings.blind_s:
            self._stops.request(condition.text, None, wall_s)

    def acknowledge(self, stop_seen: int | None, now_s: float, wall_s: float) -> None:
        self._stops.acknowledge(stop_seen, wall_s)
        self._warn_until_s = -math.inf
        self.restart_blind_timer(now_s)

    def warning(self, now_s: float) -> bool:
        return now_s < self._warn_until_s

    def marker(self, position_mm: float, now_s: float) -> bool:
        """It pulses when the cameras' line of sight reaches the position of a mark."""
        while self._marks and self._marks[0][0] <= position_mm:
            heapq.heappop(self._marks)
            self._mark_until_s = now_s + self._settings.marker_s
        return now_s < self._mark_until_s

    def _withdraw(self, defect: Defect, wall_s: float) -> None:
        self._marks = sorted(mark for mark in self._marks if mark[1] != defect.id)
        text = f"Defect {defect.id}, the {_describe(defect)}, turned out to be no defect."
        self._events.add("withdrawn", text, wall_s)
        if self._stops.withdraw(defect.id):
            log.warning("%s Its stop request can be acknowledged.", text)


def _stop_reason(defect: Defect, rule: Rule) -> str:
    if rule.count > 1:
        return f"{rule.count} defects within {rule.within_m:g} m at {defect.along_mm / 1000:.2f} m"
    return _describe(defect)


def _describe(defect: Defect) -> str:
    return f"{defect.label} of {defect.width_mm:.0f} × {defect.length_mm:.0f} mm at {defect.along_mm / 1000:.2f} m"
