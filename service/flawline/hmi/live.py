"""The live view: a reduced picture of the web that has just passed. It listens in only while somebody looks."""

import threading
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from flawline.config import LineConfig
from flawline.ipc.frame_tap import WebSection, open_tap
from flawline.quality.roll_map import MapWindow
from flawline_drivers.camera.base import CommonCameraSettings
from flawline_models.core.strips import Pixels
from flawline_models.images import encode_image, to_8_bit

ALONG_PX, ACROSS_PX = 1100, 440
PIXEL_RATE_HZ = 40e6
"""The most that the view takes from the cameras. A faster web is shown in stills."""
IDLE_S = 3.0
LAG_S = 0.8
"""A picture is held back until its defects are in the database."""
PICTURE_S = 0.2


@dataclass(frozen=True)
class _Patch:
    line: int
    column: int
    pixels: Pixels


@dataclass(frozen=True)
class LivePicture:
    window: MapWindow
    """On the endless web."""
    end_line: int
    patches: tuple[_Patch, ...]
    taken_s: float

    @cached_property
    def jpeg(self) -> bytes:
        """It lies like the roll's map, with the newest web on the right."""
        colour = any(patch.pixels.ndim == 3 for patch in self.patches)
        canvas = np.zeros((ALONG_PX, ACROSS_PX, 3 if colour else 1), np.uint8)
        for patch in self.patches:
            top = patch.line - self.end_line + ALONG_PX
            pixels = np.atleast_3d(patch.pixels)[max(0, -top) :, : ACROSS_PX - patch.column]
            canvas[max(0, top) :][: len(pixels), patch.column : patch.column + pixels.shape[1]] = pixels
        turned = np.ascontiguousarray(canvas.swapaxes(0, 1))
        return encode_image(turned if colour else turned[..., 0], ".jpg")


class LiveBuffer:
    """All cameras' last lines, reduced to square cells so that their common view is ACROSS_PX wide."""

    def __init__(self) -> None:
        self._left_mm, self._right_mm = float("inf"), -float("inf")
        self._patches: deque[_Patch] = deque()
        self._end_line = 0

    @property
    def length_mm(self) -> float:
        return ALONG_PX * self._cell_mm

    @property
    def _cell_mm(self) -> float:
        return (self._right_mm - self._left_mm) / ACROSS_PX

    def add(self, camera: CommonCameraSettings, section: WebSection) -> None:
        lines, columns = section.pixels.shape[:2]
        left_mm, right_mm = camera.across_mm(0), camera.across_mm(columns)
        if left_mm < self._left_mm or right_mm > self._right_mm:
            self._left_mm, self._right_mm = min(self._left_mm, left_mm), max(self._right_mm, right_mm)
            self._patches.clear()
            self._end_line = 0
        top, bottom = (round((section.position_mm + n * camera.mm_per_line) / self._cell_mm) for n in (0, lines))
        left, right = (round((edge_mm - self._left_mm) / self._cell_mm) for edge_mm in (left_mm, right_mm))
        if bottom == top or right == left:
            return
        # Averaging about four by four pixels to a cell is enough to keep a weave from turning into moiré.
        sample = section.pixels[:: max(1, lines // (4 * (bottom - top))), :: max(1, columns // (4 * (right - left)))]
        small = cv2.resize(to_8_bit(sample), (right - left, bottom - top), interpolation=cv2.INTER_AREA)
        self._patches.append(_Patch(top, left, small))  # type: ignore[arg-type]
        self._end_line = max(self._end_line, bottom)
        while self._patches[0].line + len(self._patches[0].pixels) <= self._end_line - ALONG_PX:
            self._patches.popleft()

    def picture(self, now_s: float) -> LivePicture | None:
        if not self._patches:
            return None
        end_mm = self._end_line * self._cell_mm
        window = MapWindow(end_mm - self.length_mm, end_mm, self._left_mm, self._right_mm)
        return LivePicture(window, self._end_line, tuple(self._patches), now_s)


class LiveView:
    def __init__(self, config: LineConfig) -> None:
        self._config, self._buffer = config, LiveBuffer()
        self._pictures: deque[LivePicture] = deque(maxlen=round(LAG_S / PICTURE_S) + 3)
        self._wanted_s = 0.0
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def latest(self, position_mm: float) -> LivePicture | None:
        """The picture to show, given where the cameras now are on the endless web."""
        with self._lock:
            self._wanted_s = now_s = time.monotonic()
            if self._thread is None or not self._thread.is_alive():
                # The picture of a web that has stood still since the last look is still true.
                if self._pictures and position_mm > self._pictures[-1].window.to_mm + self._buffer.length_mm:
                    self._pictures.clear()
                self._thread = threading.Thread(target=self._watch, name="live", daemon=True)
                self._thread.start()
            return next((picture for picture in reversed(self._pictures) if picture.taken_s < now_s - LAG_S), None)

    @property
    def _wanted(self) -> bool:
        return time.monotonic() < self._wanted_s + IDLE_S

    def _watch(self) -> None:
        rest_s = 0.0
        while self._wanted:
            rest_s = self._listen(stills=rest_s > 0)
            time.sleep(rest_s)

    def _listen(self, *, stills: bool) -> float:
        """Fill the buffer until nobody looks, or until a whole picture has come too fast. Gives the time to rest."""
        cameras, buffer = self._config.cameras, self._buffer
        started_s = picture_s = time.monotonic()
        pixels, first_mm, is_new, wait_s = 0, None, False, 0.0
        with ExitStack() as stack:
            taps = [stack.enter_context(open_tap(self._config, index)) for index in range(len(cameras))]
            while self._wanted:
                heard = [own.read(wait_s) for own in taps]
                sections = [(camera, section) for camera, section in zip(cameras, heard, strict=True) if section]
                wait_s = 0 if sections else 0.04 / len(taps)
                now_s, whole = time.monotonic(), False
                for camera, section in sections:
                    buffer.add(camera, section)
                    pixels += section.pixels.shape[0] * section.pixels.shape[1]
                    first_mm = section.position_mm if first_mm is None else first_mm
                    whole, is_new = section.position_mm - first_mm >= buffer.length_mm, True
                rest_s = pixels / PIXEL_RATE_HZ - (now_s - started_s)
                stills = stills and rest_s > -1 and not whole
                if is_new and not stills and ((whole and rest_s > 0) or now_s - picture_s >= PICTURE_S):
                    picture_s, is_new = now_s, False
                    self._keep(buffer.picture(now_s))
                if whole and rest_s > 0:
                    return rest_s
                if whole:  # Time that a slow web has saved up must not let a fast one run free.
                    started_s, pixels, first_mm = now_s, 0, None
        return 0.0

    def _keep(self, picture: LivePicture | None) -> None:
        with self._lock:
            self._pictures.extend([picture] if picture else [])
