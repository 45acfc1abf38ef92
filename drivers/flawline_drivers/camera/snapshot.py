"""One picture from a camera, and what it says about exposure and focus."""

import time
from dataclasses import dataclass

import numpy as np

from flawline_drivers.camera.base import CLIPPED_LEVEL, Camera, End, Frame, Pixels
from flawline_drivers.errors import DeviceError

TIMEOUT_S = 10.0
_BANDS = 16


def take_picture(camera: Camera, lines: int) -> Pixels:
    """The next lines that are seen, or as many as come within TIMEOUT_S."""
    frames: list[Pixels] = []
    deadline_s = time.monotonic() + TIMEOUT_S
    while lines > 0 and time.monotonic() < deadline_s and not isinstance(event := camera.read(0.2), End):
        if isinstance(event, Frame):
            if frames and (event.pixels.shape[1:], event.pixels.dtype) != (frames[0].shape[1:], frames[0].dtype):
                break
            frames.append(event.pixels[:lines])
            lines -= len(event.pixels)
    if not frames:
        raise DeviceError(
            f"no whole frame came in {TIMEOUT_S:g} s. Move the web if an encoder triggers the camera, "
            "or else check the network's packet size."
        )
    return np.concatenate(frames)


@dataclass(frozen=True, slots=True)
class PictureReadings:
    """The exposure and focus of a picture. Levels are shares of the full range."""

    exposure: float
    """The mean level."""
    highlights: float
    """The level that 1 % of the pixels exceed."""
    saturation: float
    """The share of pixels with a channel at the top of the range."""
    evenness: float
    """The darkest sixteenth of the line over the brightest."""
    focus: tuple[float, ...]
    """In each third of the line, the RMS step between neighbouring columns as a share of the mean level."""


def take_readings(pixels: Pixels) -> PictureReadings:
    levels = np.atleast_3d(pixels) / np.float32(np.iinfo(pixels.dtype).max)
    grey, brightest = levels.mean(axis=2), levels.max(axis=2)
    bands = [float(band.mean()) for band in np.array_split(grey, min(_BANDS, grey.shape[1]), axis=1)]
    # Across only: sharpness along the web depends on its speed, and at standstill there is none.
    thirds = [third for third in np.array_split(grey, 3, axis=1) if third.shape[1] > 1]
    return PictureReadings(
        exposure=round(float(grey.mean()), 4),
        highlights=round(float(np.quantile(brightest, 0.99)), 4),
        saturation=round(float((brightest >= CLIPPED_LEVEL).mean()), 4),
        evenness=round(min(bands) / max(*bands, 1e-6), 4),
        focus=tuple(round(float(np.diff(third).std() / max(third.mean(), 1e-6)), 4) for third in thirds),
    )
