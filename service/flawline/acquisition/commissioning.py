"""A camera in the hands of a command: the device itself while the line is stopped, or else the line's view of it."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from flawline.acquisition.devices import CameraStation, camera_index, open_station
from flawline.config import LineConfig
from flawline.errors import LineError
from flawline.ipc.client import is_running
from flawline.ipc.frame_tap import FrameTap, WebSection, open_tap
from flawline_drivers.camera.base import Frame, LossReason, Lost


@contextmanager
def open_or_tap_camera(
    config: LineConfig, camera: str | None, article: str | None = None, *, raw: bool = False
) -> Iterator[CameraStation]:
    """Under the article's light, and with no flat field if `raw`. A running line can give neither."""
    index = camera_index(config, camera)
    if raw or article is not None:
        need_stopped_line(config)
    elif is_running(config):
        with open_tap(config, index) as frames:
            yield CameraStation(config.cameras[index], _TappedCamera(frames, config.cameras[index].mm_per_line), None)
        return
    if raw:
        cameras = tuple(settings.model_copy(update={"flat_field": None}) for settings in config.cameras)
        config = config.model_copy(update={"cameras": cameras})
    with open_lit_camera(config, camera, _article_light(config, article)) as station:
        yield station


@contextmanager
def open_lit_camera(config: LineConfig, camera: str | None, levels: Mapping[str, float]) -> Iterator[CameraStation]:
    """Under the light that the running line would give for these levels, or not at all."""
    with open_station(config, camera, levels=levels) as station:
        if station.rig:
            station.rig.maintain(time.monotonic())
        yield station


def need_stopped_line(config: LineConfig) -> None:
    if is_running(config):
        raise LineError(f"Line '{config.line.name}' is running, and holds the camera and the light. Stop it first.")


def _article_light(config: LineConfig, article: str | None) -> Mapping[str, float]:
    if article is None:
        return (config.catalogue[config.first_article] if config.catalogue else config.inspection).light
    if article not in config.catalogue:
        raise LineError(f"There is no article '{article}'. The config has: {', '.join(config.catalogue) or 'none'}.")
    return config.catalogue[article].light


class _TappedCamera:
    """Runs one frame behind, since only the next frame tells whether the web breaks."""

    waits = False
    top_speed_mm_s = None

    def __init__(self, frames: FrameTap, pitch_mm: float) -> None:
        self._frames, self._pitch_mm = frames, pitch_mm
        self._held: WebSection | None = None
        self._events: deque[Frame | Lost] = deque()

    def read(self, timeout_s: float) -> Frame | Lost | None:
        if not self._events and (section := self._frames.read(timeout_s)):
            if held := self._held:
                self._events.append(Frame(held.pixels, time.monotonic(), break_after=not section.continues))
                if (missed := round((section.position_mm - held.position_mm) / self._pitch_mm) - len(held.pixels)) > 0:
                    self._events.append(Lost(missed, LossReason.LOST_FRAME))
            self._held = section
        return self._events.popleft() if self._events else None

    def set_speed(self, speed_mm_s: float) -> None:
        pass

    def close(self) -> None:
        pass
