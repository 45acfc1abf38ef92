"""The stop requests that are latched. Each has a number, so that nobody clears one that they have not seen."""

import logging

from msgspec.structs import replace

from flawline.alarm.events import EventLog
from flawline.alarm.pending import PendingRecords
from flawline.store.records import State, Stop, Totals

MAX_LATCHED = 20
"""Beyond this, a new request takes the place of the newest, and is not logged."""
_SHOWN = 3

log = logging.getLogger(__name__)


class StopLatch:
    def __init__(self, state: State, totals: Totals, events: EventLog, records: PendingRecords) -> None:
        self.latched, self.count = list(state.stops), totals.stops
        self._events, self._records = events, records
        if state.stop_reason:
            self.latched.append(Stop(records.next_id("stop"), state.stop_reason))

    @property
    def number(self) -> int:
        """Of the newest, or 0."""
        return self.latched[-1].number if self.latched else 0

    @property
    def reason(self) -> str:
        """Empty unless a request is latched. Those that still stand come first."""
        texts = [_describe(stop) for stop in sorted(self.latched, key=lambda stop: stop.withdrawn)]
        return "; ".join(texts[:_SHOWN]) + ("; and more" if texts[_SHOWN:] else "")

    def request(self, reason: str, defect_id: int | None, wall_s: float) -> None:
        """One defect is latched once, and so is blindness, which has no id."""
        if any(stop.defect_id == defect_id for stop in self.latched):
            return
        self.count += not self.latched
        if len(self.latched) < MAX_LATCHED:
            self._events.add("stop", reason, wall_s)
            log.warning("Stop request: %s", reason)
        self.latched[MAX_LATCHED - 1 :] = [Stop(self._records.next_id("stop"), reason, defect_id)]

    def withdraw(self, defect_id: int) -> bool:
        """Mark the defect's request, if it has one. That stays latched, since the machine has stopped for it."""
        old = self.latched
        self.latched = [replace(stop, withdrawn=True) if stop.defect_id == defect_id else stop for stop in old]
        return self.latched != old

    def acknowledge(self, newest_seen: int | None, wall_s: float) -> None:
        """None clears them all."""
        seen = [stop for stop in self.latched if newest_seen is None or stop.number <= newest_seen]
        self.latched = self.latched[len(seen) :]
        if seen:
            self._events.add("acknowledge", "; ".join(map(_describe, seen)), wall_s)


def _describe(stop: Stop) -> str:
    return f"{stop.reason} (withdrawn: this turned out to be no defect)" if stop.withdrawn else stop.reason
