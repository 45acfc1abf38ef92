"""The process image: the signals' present values, shared by the line's thread and a driver's. It does no I/O."""

import math
import threading
from collections import deque
from collections.abc import Hashable
from dataclasses import replace

from flawline_drivers.plc.base import DefectBox, Fault, Inputs, Outputs
from flawline_drivers.plc.motion_levels import MotionLevels
from flawline_drivers.plc.presses import PressDetector
from flawline_drivers.plc.signals import COMMANDS, MAP_VERSION, MOTION_SIGNALS, PRESSES, SignalValue

QUEUE_BOXES = 256
HEARTBEAT_S = 0.1
STALE_S = 1.0
CONNECTED_S = 5.0
SCAN_S = 2.0
"""A client that read the stop request within this time knows only what it read."""

_NO_BOX = DefectBox(0, 0, 0.0, 0.0, 0.0, 0.0, 0.0, 0, "")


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
        f"{prefix}_roll_number": box.roll_number,
        f"{prefix}_withdrawn": box.withdrawn,
        f"{prefix}_label": box.label,
    }


class ProcessImage:
    """The same for every protocol, and safe to use from several threads. Times are `time.monotonic()`.

    The line calls `exchange`, `report`, `withdraw` and `enter_safe_state`. A driver calls the other methods.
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
        self._article_requests = deque[int](maxlen=2)
        """A request that is only pulsed is followed by its 0."""
        self._article_writers: set[Hashable] = set()
        self._motion_levels = MotionLevels()
        self._stops_read: dict[Hashable, tuple[int, float]] = {}
        self._last_stop_read = (0, -math.inf)
        """By any client, since a PLC may read and write on separate connections."""
        self._withdrawn_id = 0

    def exchange(self, outputs: Outputs, now_s: float) -> Inputs:
        with self._lock:
            self._markers += outputs.marker and not self._outputs.marker
            self._outputs, self._exchanged_s = outputs, now_s
            if now_s - self._heartbeat_s >= HEARTBEAT_S:
                self._heartbeats, self._heartbeat_s = self._heartbeats + 1, now_s
                self.started.set()
            article_number = self._article_requests.popleft() if self._article_requests else None
            levels = self._motion_levels.present(now_s)
            running = levels.get("machine_running")
            acknowledge = self._press_detectors["acknowledge"].take_press(now_s)
            return Inputs(
                acknowledge=acknowledge is not None,
                stop_seen=acknowledge.stop_seen if acknowledge else None,
                new_roll=self._press_detectors["new_roll"].take_press(now_s) is not None,
                article_number=article_number,
                machine_running=None if running is None else bool(running),
                speed_mm_s=levels.get("speed_mm_s"),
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

    def withdraw(self, defect_id: int) -> None:
        def marked(box: DefectBox) -> DefectBox:
            return replace(box, withdrawn=True) if box.defect_id == defect_id else box

        with self._lock:
            self._boxes, self._newest = deque(map(marked, self._boxes)), marked(self._newest)
            self._withdrawn_id = defect_id

    def enter_safe_state(self) -> None:
        """Show the safe state from now on."""
        with self._lock:
            self._exchanged_s = float("-inf")

    def read(self, now_s: float, reader: Hashable = None) -> dict[str, SignalValue]:
        """Every signal, as of one instant. `reader` is the connection, if any, that is to see the stop request."""
        with self._lock:
            outputs = self._outputs
            if reader is not None:
                self._stops_read[reader] = self._last_stop_read = outputs.stop_number, now_s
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
                "box_overflows": self._overflows + outputs.boxes_lost,
                "map_version": MAP_VERSION,
                "withdrawn_defect_id": self._withdrawn_id,
                **_box_values("box", self._boxes[0] if self._boxes else _NO_BOX),
                **_box_values("newest", self._newest),
                **self._commands,
                **{name: detector.held for name, detector in self._press_detectors.items()},
            }

    def write(self, name: str, value: float, writer: Hashable, now_s: float, host: str = "") -> None:
        """Take a command from `writer`, which stands for one connection from `host`."""
        with self._lock:
            changed = value != self._commands[name]
            self._commands[name] = value
            if name in self._press_detectors:
                self._press_detectors[name].write(bool(value), writer, now_s, self._stop_seen(writer, now_s))
            elif name == "article_request":
                asked_again = writer not in self._article_writers and value != self._outputs.article_number
                self._article_writers.add(writer)
                if changed or (value and asked_again):
                    self._article_requests.append(int(value))
            elif name in MOTION_SIGNALS:
                self._motion_levels.write(name, value, host, now_s)
            elif name == "box_taken" and self._boxes and value == _register_sequence(self._boxes[0]):
                self._boxes_taken = self._boxes.popleft().sequence

    def note_contact(self, now_s: float, host: str = "") -> None:
        """Record that a PLC or I/O block has just communicated with us."""
        with self._lock:
            self._contact_s = now_s
            self._motion_levels.note_contact(host, now_s)

    def disconnect(self, writer: Hashable) -> None:
        with self._lock:
            self._article_writers.discard(writer)
            for detector in self._press_detectors.values():
                detector.disconnect(writer)
            self._stops_read.pop(writer, None)

    def _stop_seen(self, writer: Hashable, now_s: float) -> int:
        readings = (self._stops_read.get(writer, self._last_stop_read), self._last_stop_read)
        return next((number for number, read_s in readings if now_s - read_s < SCAN_S), self._outputs.stop_number)
