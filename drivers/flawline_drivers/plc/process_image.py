"""The process image: the signals' present values, shared by the line's thread and a driver's. It does no I/O."""

import threading
from collections import deque
from collections.abc import Hashable
from dataclasses import replace

from flawline_drivers.plc.base import DefectBox, Fault, Inputs, Outputs
from flawline_drivers.plc.signals import COMMANDS, MAP_VERSION, PRESSES, SignalValue

QUEUE_BOXES = 256
HEARTBEAT_S = 0.1
STALE_S = 1.0
CONNECTED_S = 5.0
SINGLE_WRITE_S = 1.0
"""A first 1 that is not written again within this time is a press, not a held level."""
BOUNCE_S = 0.5

_NO_BOX = DefectBox(0, 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0, "")


class PressDetector:
    """Finds presses in the writes of a cyclic PLC and of a one-off client alike.

    A 1 after a 0 is a press. A connection's first write may be a 1 too: a level that was held while we or the network
    were away, or a one-off command. Only the held level is written again, so a single 1 is a press.
    """

    def __init__(self) -> None:
        self._levels: dict[Hashable, bool] = {}
        self._single_write: tuple[Hashable, float] | None = None
        self._last_high_s = -BOUNCE_S
        self._presses = 0

    @property
    def held(self) -> bool:
        return any(self._levels.values())

    def write(self, level: bool, writer: Hashable, now_s: float) -> None:
        before = self._levels.get(writer)
        self._levels[writer] = level
        if not level:
            self._count_single_write(writer)
            if before is None:
                self._last_high_s = -BOUNCE_S
            return
        if before is False:
            self._presses += 1
        elif before is None and now_s - self._last_high_s >= BOUNCE_S:
            self._single_write = writer, now_s
        elif self._single_write and self._single_write[0] == writer:
            self._single_write = None
        self._last_high_s = now_s

    def disconnect(self, writer: Hashable) -> None:
        self._count_single_write(writer)
        self._levels.pop(writer, None)

    def take_press(self, now_s: float) -> bool:
        if self._single_write and now_s - self._single_write[1] >= SINGLE_WRITE_S:
            self._count_single_write(self._single_write[0])
        pressed = self._presses > 0
        self._presses -= pressed
        return pressed

    def _count_single_write(self, writer: Hashable) -> None:
        if self._single_write and self._single_write[0] == writer:
            self._single_write = None
            self._presses += 1


def _register_sequence(box: DefectBox) -> int:
    """The box's sequence number as the PLC sees it: 1 to 65535, or 0 for no box."""
    return (box.sequence - 1) % 0xFFFF + 1 if box.sequence else 0


def _box_values(prefix: str, box: DefectBox) -> dict[str, SignalValue]:
    return {
        f"{prefix}_sequence": _register_sequence(box),
        f"{prefix}_class": box.class_number,
        f"{prefix}_defect_id": box.defect_id,
        f"{prefix}_across_mm": box.across_mm,
        f"{prefix}_along_mm": box.along_mm,
        f"{prefix}_width_mm": box.width_mm,
        f"{prefix}_length_mm": box.length_mm,
        f"{prefix}_score": box.score,
        f"{prefix}_label": box.label,
    }


class ProcessImage:
    """The same for every protocol, and safe to use from several threads. Times are `time.monotonic()`.

    The line calls `exchange`, `report` and `enter_safe_state`. A driver calls the other methods.
    """

    def __init__(self) -> None:
        self.started = threading.Event()
        """Set by the first `exchange`. Until then we do not know whether a stop is latched."""
        self._lock = threading.Lock()
        self._outputs = Outputs()
        self._exchanged_s = self._heartbeat_s = self._contact_s = float("-inf")
        self._heartbeats = self._markers = self._overflows = self._boxes_taken = 0
        self._boxes: deque[DefectBox] = deque()
        self._newest = _NO_BOX
        self._press_detectors = {name: PressDetector() for name in PRESSES}
        self._commands: dict[str, float] = {signal.name: 0 for signal in COMMANDS}
        self._article_request: int | None = None
        self._article_writers: set[Hashable] = set()
        self._speed_mm_s: float | None = None

    def exchange(self, outputs: Outputs, now_s: float) -> Inputs:
        with self._lock:
            self._markers += outputs.marker and not self._outputs.marker
            self._outputs, self._exchanged_s = outputs, now_s
            if now_s - self._heartbeat_s >= HEARTBEAT_S:
                self._heartbeats, self._heartbeat_s = self._heartbeats + 1, now_s
                self.started.set()
            article_number, self._article_request = self._article_request, None
            return Inputs(
                acknowledge=self._press_detectors["acknowledge"].take_press(now_s),
                new_roll=self._press_detectors["new_roll"].take_press(now_s),
                article_number=article_number,
                machine_running=bool(self._commands["machine_running"]),
                speed_mm_s=self._speed_mm_s,
                connected=now_s - self._contact_s < CONNECTED_S,
                boxes_taken=self._boxes_taken,
            )

    def report(self, box: DefectBox) -> None:
        with self._lock:
            if len(self._boxes) == QUEUE_BOXES:
                del self._boxes[1]  # The PLC may be halfway through reading the first.
                self._overflows += 1
            self._boxes.append(box)
            self._newest = box

    def enter_safe_state(self) -> None:
        """Show the safe state from now on."""
        with self._lock:
            self._exchanged_s = float("-inf")

    def read(self, now_s: float) -> dict[str, SignalValue]:
        """Every signal, as of one instant."""
        with self._lock:
            outputs = self._outputs
            if self._heartbeats and now_s - self._exchanged_s > STALE_S:
                # A latched stop outlives the service, so it stays as it is.
                outputs = replace(outputs, inspection_ok=False, marker=False, fault=Fault.SERVICE)
            return {
                "heartbeat": self._heartbeats,
                "inspection_ok": outputs.inspection_ok,
                "warning": outputs.warning,
                "stop_request": outputs.stop_request,
                "marker": outputs.marker,
                "box_ready": bool(self._boxes),
                "heartbeat_bit": bool(self._heartbeats // round(1 / HEARTBEAT_S) % 2),
                "fault": int(outputs.fault),
                "article_number": outputs.article_number,
                "marker_count": self._markers,
                "position_mm": outputs.position_mm,
                "roll_number": outputs.roll_number,
                "roll_defects": outputs.roll_defects,
                "boxes_waiting": len(self._boxes),
                "box_overflows": self._overflows,
                "map_version": MAP_VERSION,
                **_box_values("box", self._boxes[0] if self._boxes else _NO_BOX),
                **_box_values("newest", self._newest),
                **self._commands,
                **{name: detector.held for name, detector in self._press_detectors.items()},
            }

    def write(self, name: str, value: float, writer: Hashable, now_s: float) -> None:
        """Take a command from `writer`, which stands for one connection."""
        with self._lock:
            changed = value != self._commands[name]
            self._commands[name] = value
            if name in self._press_detectors:
                self._press_detectors[name].write(bool(value), writer, now_s)
            elif name == "article_request":
                asked_again = writer not in self._article_writers and value != self._outputs.article_number
                self._article_writers.add(writer)
                if value and (changed or asked_again):
                    self._article_request = int(value)
            elif name == "speed_mm_s":
                # A PLC that writes the whole block but knows no speed writes zeros, which must not stop the camera.
                if value > 0 or self._speed_mm_s is not None:
                    self._speed_mm_s = max(value, 0.0)
            elif name == "box_taken" and self._boxes and value == _register_sequence(self._boxes[0]):
                self._boxes_taken = self._boxes.popleft().sequence

    def note_contact(self, now_s: float) -> None:
        """Record that a PLC or I/O block has just communicated with us."""
        self._contact_s = now_s

    def disconnect(self, writer: Hashable) -> None:
        with self._lock:
            self._article_writers.discard(writer)
            for detector in self._press_detectors.values():
                detector.disconnect(writer)
