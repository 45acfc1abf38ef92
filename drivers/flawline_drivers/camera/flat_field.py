"""Flat-field correction: an offset and a gain for each column, from a dark and a white picture."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numba import njit
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError, model_validator

from flawline_drivers.camera.base import CLIPPED_LEVEL, Camera, End, Frame, Lost, Pixels
from flawline_drivers.errors import SetupError

MAX_GAIN = 4.0
_MIN_WHITE, _MAX_DARK, _MAX_CLIPPED = 0.1, 0.2, 0.05

Levels = Annotated[list[Annotated[float, Field(ge=0, le=1)]], Field(min_length=1)]


class FlatField(BaseModel):
    """Mean levels as shares of the full range, column by column, with a column's channels side by side."""

    format: Literal["flawline-flat-field"] = "flawline-flat-field"
    version: Literal[1] = 1
    channels: Literal[1, 3]
    dark: Levels
    white: Levels

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if len(self.dark) != len(self.white) or len(self.dark) % self.channels:
            raise ValueError("dark and white differ in size")
        if not np.less(self.dark, self.white).all():
            raise ValueError("dark is not below white")
        return self

    @classmethod
    def measure(cls, dark: Pixels, white: Pixels) -> Self:
        if dark.shape[1:] != white.shape[1:]:
            raise _setup_error(
                "the dark and white pictures differ in width or colour. Take both with the same settings."
            )
        low, high = (
            pixels.mean(axis=0).reshape(pixels.shape[1], -1) / np.iinfo(pixels.dtype).max for pixels in (dark, white)
        )
        span = high - low
        if low.mean() > _MAX_DARK:
            raise _setup_error(f"the dark picture is at {low.mean():.0%} of the range. Cap the lens.")
        if (white >= np.iinfo(white.dtype).max * CLIPPED_LEVEL).mean(axis=0).max() > _MAX_CLIPPED:
            raise _setup_error("the white picture is saturated. Lower the light or the exposure, to about 80 %.")
        if span.mean(axis=0).min() < _MIN_WHITE:
            raise _setup_error(
                "the white picture is hardly brighter than the dark. Uncap the lens, and check the light."
            )
        if len(dim := np.flatnonzero((span * MAX_GAIN < span.mean(axis=0)).any(axis=1))):
            raise _setup_error(
                f"{len(dim)} columns, between {dim[0]} and {dim[-1]}, get almost no light. "
                "Cover the whole line with the white target, and clean the lens."
            )
        return cls(channels=low.shape[1], dark=low.round(6).ravel().tolist(), white=high.round(6).ravel().tolist())

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except OSError as error:
            raise _setup_error(f"cannot read {path}: {error.strerror}. Make it with `flawline flat-field`.") from error
        except ValidationError as error:
            raise _setup_error(
                f"{path} is not a flat field of version 1. Make it with `flawline flat-field`."
            ) from error

    @property
    def gains(self) -> NDArray[np.float64]:
        """The factors that bring each column to its channel's mean, which keeps the brightness and the colour."""
        span = np.subtract(self.white, self.dark).reshape(-1, self.channels)
        gains: NDArray[np.float64] = (span.mean(axis=0) / span).ravel()
        return gains


def _setup_error(message: str) -> SetupError:
    return SetupError("flat_field", message)


@njit(
    [f"void({kind}[:, ::1], Array({kind}, 2, 'C', True), f4[::1], f4[::1], f4)" for kind in ("u1", "u2")],
    cache=True,
    nogil=True,
    fastmath=True,
)
def _correct(out: Pixels, raw: Pixels, dark: NDArray[np.float32], gain: NDArray[np.float32], full: float) -> None:
    """(raw - dark) × gain, rounded and clipped. A saturated pixel stays so, or too much light would pass unnoticed."""
    saturated = np.float32(full * CLIPPED_LEVEL)
    for y in range(raw.shape[0]):
        for x in range(raw.shape[1]):
            value = np.float32(raw[y, x])
            level = min(full, max(np.float32(0), (value - dark[x] * full) * gain[x] + np.float32(0.5)))
            out[y, x] = np.int32(full if value >= saturated else level)


class FlatFieldCorrection:
    """Applies a flat field to frames."""

    def __init__(self, field: FlatField) -> None:
        self._channels = field.channels
        self._dark, self._gains = np.array(field.dark, np.float32), field.gains.astype(np.float32)

    def apply(self, pixels: Pixels) -> Pixels:
        raw = pixels.reshape(len(pixels), -1)
        if raw.shape[1] != len(self._dark) or (pixels.ndim == 3) != (self._channels == 3):
            raise _setup_error(
                f"it was made for {len(self._dark) // self._channels} {'RGB' if self._channels == 3 else 'grey'} "
                f"columns, and the camera gives {pixels.shape[1]} {'RGB' if pixels.ndim == 3 else 'grey'}. "
                "Run `flawline flat-field` again."
            )
        out = np.empty_like(raw)
        _correct(out, raw, self._dark, self._gains, np.iinfo(pixels.dtype).max)
        return out.reshape(pixels.shape)


class CorrectedCamera:
    """Wraps a camera, and corrects each of its frames."""

    def __init__(self, camera: Camera, correction: FlatFieldCorrection) -> None:
        self._camera, self._correction = camera, correction
        self.waits, self.set_speed, self.close = camera.waits, camera.set_speed, camera.close
        self.top_speed_mm_s = camera.top_speed_mm_s

    def read(self, timeout_s: float) -> Frame | Lost | End | None:
        event = self._camera.read(timeout_s)
        return replace(event, pixels=self._correction.apply(event.pixels)) if isinstance(event, Frame) else event
