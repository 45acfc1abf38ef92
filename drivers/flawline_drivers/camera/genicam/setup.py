"""Puts a camera into the state that its settings ask for, and learns how it will stream."""

import math
from contextlib import suppress
from dataclasses import dataclass

from flawline_drivers.camera.genicam.features import Features
from flawline_drivers.camera.genicam.pixel_formats import pixel_format
from flawline_drivers.camera.genicam.position import MAX_LINES_PER_SCAN
from flawline_drivers.camera.genicam.producers import GENICAM_ERRORS
from flawline_drivers.camera.settings import GenicamSettings
from flawline_drivers.errors import SetupError

FRAME_S = 0.02
UNKNOWN_RATE_LINES = 8
BUFFER_S = 2.0
BUFFER_BYTES = 256 << 20
_MIN_BUFFERS, _MAX_BUFFERS = 8, 2048
_SET_RATES = ("AcquisitionLineRate", "AcquisitionLineRateAbs")
_ACTUAL_RATES = ("ResultingLineRate", "ResultingLineRateAbs", *_SET_RATES)


@dataclass(frozen=True, slots=True)
class StreamInfo:
    width: int
    height: int
    triggers: frozenset[str]
    """The triggers that are on, such as LineStart. With none, the camera runs free."""
    line_rate_hz: float | None
    """None where the web drives it, or the camera does not say."""
    buffers: int


def set_up(features: Features, settings: GenicamSettings) -> StreamInfo:
    # A camera whose last user was killed still streams, with its features locked.
    with suppress(*GENICAM_ERRORS):
        features.node("AcquisitionStop").execute()
    for name, value in (("TLParamsLocked", 0), ("AcquisitionMode", "Continuous")):
        if features.writable(name):
            features.node(name).value = value
    features.apply(settings.features)
    triggers = _triggers(features)
    if not any("Height" in table for table in settings.features):
        _shorten_frames(features, _expected_rate(features, settings, triggers), "LineStart" in triggers)
    features.confirm(settings.features)

    pixel_format(features.get("PixelFormat"))
    if (mode := features.get("AcquisitionMode")) not in (None, "Continuous"):
        raise SetupError("features", f'AcquisitionMode = {mode} would stop the camera. Set it to "Continuous".')
    line_rate_hz = None if "LineStart" in triggers else _line_rate(features)
    if settings.speed_mm_s and not settings.encoder and "LineStart" not in triggers:
        _check_speed(settings.speed_mm_s / settings.mm_per_line, line_rate_hz)

    height, rate_hz = features.get("Height"), _expected_rate(features, settings, triggers)
    wanted = math.ceil(BUFFER_S * rate_hz / height) if rate_hz else _MAX_BUFFERS
    buffers = max(_MIN_BUFFERS, min(wanted, _MAX_BUFFERS, BUFFER_BYTES // (features.get("PayloadSize") or 1)))
    return StreamInfo(features.get("Width"), height, triggers, line_rate_hz, buffers)


def _triggers(features: Features) -> frozenset[str]:
    if not features.writable("TriggerSelector"):
        is_on = features.get("TriggerMode") == "On"
        return frozenset([features.get("TriggerSelector") or "LineStart"] if is_on else [])
    selector, on = features.node("TriggerSelector"), set()
    chosen = selector.value
    for name in selector.symbolics:
        selector.value = name
        if features.get("TriggerMode") == "On":
            on.add(name)
    selector.value = chosen
    return frozenset(on)


def _line_rate(features: Features) -> float | None:
    for name in _ACTUAL_RATES:
        if rate_hz := features.get(name):
            return float(rate_hz)
    frame_rate_hz = features.get("AcquisitionFrameRate")
    return frame_rate_hz * features.get("Height") if frame_rate_hz else None


def _expected_rate(features: Features, settings: GenicamSettings, triggers: frozenset[str]) -> float | None:
    if "LineStart" not in triggers:
        return _line_rate(features)
    return settings.speed_mm_s / settings.mm_per_line if settings.speed_mm_s else None


def _shorten_frames(features: Features, rate_hz: float | None, is_triggered: bool) -> None:
    """A line waits in the camera until its frame is full, so on a slow web a frame must be only a few lines."""
    is_line_scan = features.get("DeviceScanType") == "Linescan" or any(features.get(name) for name in _SET_RATES)
    if not (is_line_scan and features.writable("Height")):
        return
    rates = {name: features.get(name) for name in _SET_RATES if features.writable(name) and not is_triggered}
    height = features.node("Height")
    lines = 2 * math.ceil(rate_hz * FRAME_S / 2) if rate_hz else UNKNOWN_RATE_LINES  # even, for Bayer patterns
    steps = (min(max(lines, height.min), height.max) - height.min) // height.inc
    features.write("Height", height.min + steps * height.inc)
    for name, value in rates.items():
        if features.get(name) != value:  # some cameras keep their frame rate instead
            features.write(name, value)


def _check_speed(needed_hz: float, line_rate_hz: float | None) -> None:
    if line_rate_hz is None:
        raise SetupError("speed_mm_s", "the camera does not tell its line rate. Remove this key and set mm_per_line.")
    if needed_hz > MAX_LINES_PER_SCAN * line_rate_hz:
        raise SetupError(
            "speed_mm_s",
            f"this speed needs {needed_hz:g} lines/s, and the camera gives {line_rate_hz:g}. Raise its line rate.",
        )
