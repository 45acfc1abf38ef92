"""Where defects go besides the PLC. None of them can delay it."""

import json
import queue
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

import msgspec
import zmq

from flawline.config import LineConfig
from flawline.errors import config_table
from flawline.ipc import sockets
from flawline.store.records import Defect
from flawline_drivers.mqtt import MqttPublisher

EVENT_VERSION = 1
MAX_UNPRINTED = 100_000
_PRINTED_KEYS = ("id", "across_mm", "along_mm", "width_mm", "length_mm", "score", "label")


class EventPublisher:
    def __init__(self, config: LineConfig, *, as_json: bool) -> None:
        self._line, self._as_json = config.line.name, as_json
        self._events = sockets.bind(zmq.PUB, config, "events", "events", queue=10_000)
        with config_table("mqtt"):
            self._mqtt = MqttPublisher(config.mqtt) if config.mqtt else None
        self._unprinted: queue.Queue[str | None] = queue.Queue()
        self._printer = threading.Thread(target=self._print, name="printer", daemon=True)
        self._printer.start()

    def publish(self, defect: Defect) -> None:
        event = msgspec.json.encode({"version": EVENT_VERSION, "line": self._line, **msgspec.structs.asdict(defect)})
        self._events.send_multipart([b"defect", event], zmq.NOBLOCK)
        if self._mqtt:
            self._mqtt.publish("defects", event)
        if defect.state != "final" or self._unprinted.qsize() > MAX_UNPRINTED:
            return
        if self._as_json:
            self._unprinted.put(json.dumps({key: getattr(defect, key) for key in _PRINTED_KEYS}))
        else:
            self._unprinted.put(
                f"Defect {defect.id}: {defect.label}, {defect.width_mm:.1f} × {defect.length_mm:.1f} mm "
                f"at {defect.along_mm / 1000:.3f} m, {defect.across_mm:.0f} mm across, score {defect.score:.2f}"
            )

    def print_summary(self, summary: Mapping[str, object]) -> None:
        words = (
            "{lines} lines in {seconds} s: {lines_inspected} inspected, {lines_not_inspected} not; {defects} defects."
        )
        self._unprinted.put(json.dumps(summary) if self._as_json else words.format_map(summary))

    def close(self, beat: Callable[[], None]) -> None:
        self._unprinted.put(None)
        while self._printer.is_alive():
            beat()
            self._printer.join(0.2)
        self._events.close(linger=200)
        if self._mqtt:
            self._mqtt.close()

    def _print(self) -> None:
        while (text := self._unprinted.get()) is not None:
            with suppress(OSError):  # A reader that has gone, or a full disk, must not stop the line.
                print(text, flush=True)
