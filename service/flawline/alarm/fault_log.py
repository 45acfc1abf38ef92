"""Writing each fault, and the return to health, once to the roll's events and to the log."""

import logging
from collections.abc import Sequence

from flawline.alarm.events import EventLog
from flawline.alarm.health import Condition
from flawline_drivers.plc.base import Fault

ASKED_FOR = (Fault.STARTING, Fault.SERVICE)
"""Starting and ending are no event, and no reason to stop."""

log = logging.getLogger(__name__)


class FaultLog:
    def __init__(self, events: EventLog) -> None:
        self._events = events
        self._condition: Condition | None = None
        self._picture_faults: Sequence[Condition] = ()

    def update(self, condition: Condition, picture_faults: Sequence[Condition], wall_s: float) -> None:
        """Only the most serious condition is logged, but every fault of the picture is: each has its own remedy."""
        for each in picture_faults:
            if each not in self._picture_faults:
                self._write(each, wall_s)
        if condition != self._condition and condition.fault not in ASKED_FOR and condition not in picture_faults:
            self._write(condition, wall_s)
        self._condition, self._picture_faults = condition, picture_faults

    def _write(self, condition: Condition, wall_s: float) -> None:
        fault, text = condition
        self._events.add("fault" if fault else "ok", text, wall_s)
        if fault is not Fault.CONFIG_REFUSED:  # The selector has logged that.
            log.log(logging.ERROR if fault else logging.INFO, "%s", f"Fault: {text}" if fault else "Inspecting.")
