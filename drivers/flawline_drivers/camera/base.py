"""The interface that every camera driver implements, and the events that it gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from flawline_drivers.settings import ConfigPath, Settings

Pixels = NDArray[np.unsignedinteger[Any]]
"""Grey (lines, columns) or RGB (lines, columns, 3), C-contiguous, over the full range of uint8 or uint16."""

CLIPPED_LEVEL = 0.999
"""A pixel at this share of the full range, or above it, counts as saturated."""


class CommonCameraSettings(Settings):
    name: Annotated[str, Field(min_length=1, max_length=40)] = "main"
    """What defects, metrics and messages call this camera."""
    mm_per_px: PositiveFloat = 0.2
    """A pixel's size across the web."""
    mm_per_line: PositiveFloat = 0.2
    """A line's size along the web: set by the encoder, or by web speed and line rate."""
    offset_mm: float = 0.0
    """Where this camera's first column lies across the web."""
    flat_field: ConfigPath | None = None
    """A calibration from `flawline flat-field`, which evens out the sensor and the light across the line."""

    def across_mm(self, column: float) -> float:
        return self.offset_mm + column * self.mm_per_px


@dataclass(frozen=True, slots=True)
class Frame:
    """Lines of web not seen before, each `mm_per_line` after the last. The receiver may keep but not change them."""

    pixels: Pixels
    captured_s: float
    """`time.monotonic()` when the last line was captured."""
    break_after: bool = False
    """The next frame is not the same cloth continued. A change of width or format needs a break before it."""
    encoder_origin_mm: float | None = None
    """What the encoder's counter read at the first line since the camera was opened."""


class LossReason(StrEnum):
    LOST_FRAME = "lost frame"
    OVERLOAD = "overload"
    """The receiver read too slowly, and the camera's buffers overflowed."""


@dataclass(frozen=True, slots=True)
class Lost:
    """Lines of web that passed the camera unseen. The frames on either side do not join."""

    lines: int
    reason: LossReason


@dataclass(frozen=True, slots=True)
class End:
    """A replayed or simulated web has reached its end."""


@dataclass(frozen=True, slots=True)
class Lamp:
    """One lit segment of a rig, for cameras that simulate their picture."""

    angle_deg: float
    """From the camera's axis, along the web: 0 is axial, and near ±90 is grazing."""
    level: float
    """From 0 to 1."""


@dataclass(frozen=True)
class CameraContext:
    """What a driver needs from its caller, apart from its settings."""

    find_images: Callable[[Path], list[Path]]
    read_image: Callable[[Path], Pixels]
    lamps: Callable[[], Sequence[Lamp]] | None = None
    """The simulated rig's present state, if there is one."""
    resume_line: int = 0
    """Lines that this source gave before its process was restarted; a replayed or simulated web goes on from there."""


class Camera(Protocol):
    """An open camera, for use from one thread. Acquisition starts at the first `read`."""

    @property
    def waits(self) -> bool:
        """True for a source that gives lines only as fast as they are taken. A real camera never waits."""

    @property
    def top_speed_mm_s(self) -> float | None:
        """The most that `set_speed` may be given. None for a camera whose lines do not depend on that."""

    def read(self, timeout_s: float) -> Frame | Lost | End | None:
        """The next event, or None if the web stands still. Raises DeviceError if the camera is gone."""

    def set_speed(self, speed_mm_s: float) -> None:
        """The web's speed as the PLC gives it, for a free-running camera. Others ignore it."""

    def close(self) -> None: ...
