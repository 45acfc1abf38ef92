"""Takes a producer's buffers, and says of each what it held."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from genicam import genapi, gentl
from harvesters.core import Callback, ImageAcquirer
from harvesters.util.pfnc import dict_by_ints

from flawline_drivers.camera.base import Lost, Pixels
from flawline_drivers.camera.genicam.features import Features
from flawline_drivers.camera.genicam.pixel_formats import Decoder, pixel_format
from flawline_drivers.camera.genicam.position import frames_between
from flawline_drivers.camera.genicam.setup import Stream
from flawline_drivers.errors import SetupError

_COUNTS_PER_FRAME = 9


@dataclass(frozen=True, slots=True)
class Scan:
    pixels: Pixels
    counts: list[tuple[int, int]]
    """Lines and their encoder counts."""


class _Tally(Callback):  # type: ignore[misc]
    count = 0

    def emit(self, context: object = None) -> None:
        self.count += 1


class Buffers:
    """Here a `Lost` counts the sensor's lines, not yet the web's."""

    def __init__(self, acquirer: ImageAcquirer, features: Features, stream: Stream, chunk: str | None) -> None:
        self._acquirer, self._features, self._stream, self._chunk = acquirer, features, stream, chunk
        self._decoder = Decoder()
        self._format_code = features.node("PixelFormat").get_int_value()
        self._is_gige = acquirer.device.tl_type == "GEV"
        self._last_id: int | None = None
        self._fetched_s: float | None = None
        self._underruns = 0
        self._late_for = 0
        """After the reader was away too long, the gap comes behind the frames that were buffered."""
        # try_fetch gives None for an incomplete frame, as for no frame. Only this callback tells them apart.
        self._incomplete = _Tally()
        acquirer.add_callback(ImageAcquirer.Events.INCOMPLETE_BUFFER, self._incomplete)
        acquirer.num_buffers = max(stream.buffers, acquirer.min_num_buffers)

    def fetch(self, timeout_s: float) -> list[Scan | Lost]:
        """What the next buffer shows, or nothing if none came."""
        stream, reported = self._stream, self._incomplete.count
        if self._fetched_s and stream.line_rate_hz:
            away_lines = (time.monotonic() - self._fetched_s) * stream.line_rate_hz
            self._late_for = stream.buffers + 2 if away_lines > stream.buffers * stream.height else self._late_for
        buffer = self._acquirer.try_fetch(timeout=max(timeout_s, 0.002), is_raw=True)
        self._fetched_s = time.monotonic()
        if buffer is None:
            return [self._lost(1, "lost frame")] if self._incomplete.count > reported else []
        try:
            return [*self._gap_before(buffer), self._scan(buffer) or self._lost(1, "lost frame")]
        finally:
            buffer.parent.queue_buffer(buffer)

    def _lost(self, frames: int, reason: str) -> Lost:
        self._decoder.mark_break()
        return Lost(frames * self._stream.height, reason)

    def _gap_before(self, buffer: Any) -> list[Lost]:
        last_id, self._last_id = self._last_id, _info(buffer, "frame_id", None)
        reported, self._incomplete.count = self._incomplete.count, 0
        self._late_for -= 1
        if last_id is None or self._last_id is None:
            return []
        missing = frames_between(last_id, self._last_id, self._is_gige) - reported
        if missing <= 0:
            return []
        underruns, self._underruns = self._underruns, _info(buffer.parent, "num_underrun", 0)
        return [self._lost(missing, "overload" if self._late_for > 0 or self._underruns > underruns else "lost frame")]

    def _scan(self, buffer: Any) -> Scan | None:
        width, lines = _info(buffer, "width", self._stream.width), _info(buffer, "height", self._stream.height)
        # A frame that the camera's timeout cut short holds old lines after the new.
        delivered = _info(buffer, "delivered_image_height", 0)
        lines = min(lines, delivered) if lines and delivered else lines or delivered
        if not (width and lines):
            return None
        code = _info(buffer, "pixel_format", self._format_code)
        form = pixel_format(dict_by_ints.get(code, f"{code:#010x}"))
        padding = _info(buffer, "padding_x", 0)
        data = np.frombuffer(buffer.raw_buffer, np.uint8)
        data = data[_info(buffer, "image_offset", 0) : _info(buffer, "size_filled", len(data))]
        if len(data) < lines * width * form.stored_bits / 8 + (lines - 1) * padding:
            return None
        return Scan(self._decoder.decode(data, form, width, lines, padding), self._counts(lines))

    def _counts(self, lines: int) -> list[tuple[int, int]]:
        if self._chunk is None:
            return []
        count, selector = self._features.node(self._chunk), self._features.node("ChunkScanLineSelector")
        if not genapi.is_readable(count):
            raise SetupError("encoder", f"frames come without {self._chunk}. Turn it on: ChunkSelector, ChunkEnable.")
        if selector is None or not genapi.is_writable(selector):
            return [(0, count.value)]
        counts = []
        for line in np.linspace(0, lines - 1, min(lines, _COUNTS_PER_FRAME)).astype(int).tolist():
            selector.value = selector.min + line
            counts.append((line, count.value))
        return counts


def _info(module: Any, name: str, default: Any) -> Any:
    """GenTL lets a producer leave most facts out."""
    try:
        return getattr(module, name)
    except gentl.GenericException:
        return default
