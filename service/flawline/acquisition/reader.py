"""The threads that touch the camera and the light, so that a hung device cannot silence its process."""

import os
import threading
import time
from collections import deque

from flawline.acquisition.devices import CameraStation, open_station, set_light
from flawline.config import LineConfig
from flawline_drivers.camera.base import End, Frame, Lost
from flawline_drivers.errors import DeviceError
from flawline_drivers.lighting import LightRig

HUNG_S = 2.0
OPENING_S = 30.0
LIGHT_S = 1.0
MAX_EVENTS = 64


class CameraReader:
    """Opens the camera at once, and reads from `go` on. Its events end with an End or an exception."""

    def __init__(self, config: LineConfig, camera: str, levels: dict[str, float], resume_line: int) -> None:
        self.events: deque[Frame | Lost | End | Exception] = deque()
        self.wakeup_fd = os.eventfd(0, os.EFD_NONBLOCK)
        """Readable when there are events."""
        self.go, self.wanted = threading.Event(), threading.Event()
        self.is_open = False
        self.waits = False
        self.top_speed_mm_s: float | None = None
        self.first_line_s: float | None = None
        self.speed_mm_s: float | None = None
        self.levels = levels
        self.light_fault = ""
        self.light_gain = 1.0
        self._stopping = False
        self._deadline_s: float | None = time.monotonic() + OPENING_S
        self._thread = threading.Thread(target=self._run, args=(config, camera, resume_line), daemon=True)
        self._thread.start()

    def check(self, now_s: float) -> None:
        """Add an error to the events if the camera's driver has not returned in time."""
        if (deadline_s := self._deadline_s) is not None and now_s > deadline_s:
            self._deadline_s = None
            self.events.append(DeviceError("the camera does not respond"))

    def stop(self) -> None:
        self._stopping = True
        self.go.set()
        self.wanted.set()

    def join(self) -> None:
        self.stop()
        self._thread.join(0.5)

    def _run(self, config: LineConfig, camera: str, resume_line: int) -> None:
        try:
            with open_station(config, camera, levels=self.levels, resume_line=resume_line) as station:
                if station.rig:
                    threading.Thread(target=self._maintain_light, args=(station.rig,), daemon=True).start()
                self.top_speed_mm_s = station.camera.top_speed_mm_s
                self.waits, self.is_open, self._deadline_s = station.camera.waits, True, None
                self.go.wait()
                try:
                    self._read(station)
                except Exception as error:  # Told before closing, which a dead camera makes slow.
                    self._put(error)
        except Exception as error:
            self._put(error)

    def _read(self, station: CameraStation) -> None:
        speed_mm_s = None
        while not self._stopping:
            if len(self.events) > (1 if self.waits else MAX_EVENTS):
                time.sleep(0.001)
                continue
            if self.waits and not self.wanted.wait(0.1):
                continue
            if self.speed_mm_s not in (None, speed_mm_s):
                station.camera.set_speed(speed_mm_s := self.speed_mm_s or 0.0)
            asked_s = time.monotonic()
            self._deadline_s = None if self.waits else asked_s + HUNG_S
            event = station.camera.read(0.1)
            self._deadline_s = None
            if isinstance(event, End):
                break
            if event is not None:
                self.first_line_s = self.first_line_s or asked_s
                self._put(event)
            if station.rig and isinstance(event, Frame):
                station.rig.observe(event.pixels)
        self._put(End())

    def _maintain_light(self, rig: LightRig) -> None:
        levels, maintained_s = self.levels, -LIGHT_S
        while not self._stopping:
            if self.levels != levels:
                set_light(rig, levels := self.levels)
            if time.monotonic() - maintained_s >= LIGHT_S:
                try:
                    rig.maintain(maintained_s := time.monotonic())
                    self.light_fault, self.light_gain = "", rig.gain
                except DeviceError as error:
                    self.light_fault = str(error)
            time.sleep(0.05)

    def _put(self, event: Frame | Lost | End | Exception) -> None:
        self._deadline_s = None
        self.events.append(event)
        os.eventfd_write(self.wakeup_fd, 1)
