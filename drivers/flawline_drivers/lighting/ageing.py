"""Tells the slow fading of LEDs from changes in what they shine on. No I/O.

A look is the brightness across the picture, as new LEDs would give it at the configured levels. Each cloth has one, and
so has the empty belt. A picture close to a known look shows how far the LEDs have faded; any other steady picture is
a new look. Since looks are kept, the estimate is anchored, and does not creep with each change of roll or restart.
"""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from flawline_drivers.camera.base import Pixels

BANDS = 32
MAX_LOOKS = 64
WINDOW_S = 60.0
MIN_SAMPLES = 20
TOLERANCE = 0.04
"""LEDs do not change by this much from one minute to the next."""
AGREEING_SHARE = 0.75
GAIN_STEP = 0.005
DARK, SATURATED = 0.05, 0.97

Profile = NDArray[np.float64]
Factor = Annotated[FiniteFloat, Field(gt=0)]


class Look(BaseModel):
    levels: dict[str, float]
    profile: Annotated[list[Factor], Field(min_length=BANDS, max_length=BANDS)]


class Memory(BaseModel):
    """What must outlive a restart."""

    version: Literal[1] = 1
    gain: Factor = 1.0
    output: Factor = 1.0
    """The light that the LEDs give, as a share of what they gave when first seen."""
    looks: list[Look] = Field(default_factory=list)
    """The most recently seen last."""


def profile_of(pixels: Pixels) -> Profile:
    """The mean brightness of each band across the picture, from 0 to 1."""
    lines = pixels[:: max(1, len(pixels) // 37)]
    columns = lines.mean(axis=0).reshape(pixels.shape[1], -1).mean(axis=1)
    bands = np.array([band.mean() for band in np.array_split(np.resize(columns, max(len(columns), BANDS)), BANDS)])
    return np.asarray(np.maximum(bands / np.iinfo(pixels.dtype).max, 1e-6), np.float64)


def _change(profile: Profile, reference: Profile) -> float | None:
    """The factor between two views of the same thing, or None if they show different things."""
    brighter = np.maximum(profile, reference)
    ratios = (profile / reference)[brighter >= brighter.max() / 2]
    close = np.abs(ratios - 1) <= TOLERANCE
    return float(np.median(ratios)) if close.mean() >= AGREEING_SHARE else None


class Ageing:
    def __init__(self, memory: Memory, min_gain: float, max_gain: float) -> None:
        self.memory = memory
        self._limits = min_gain, max_gain
        self._samples: list[Profile] = []
        self._since_s = 0.0
        memory.gain = float(np.clip(memory.gain, *self._limits))

    def interrupt(self) -> None:
        """The light has changed or failed, so the pictures since the last verdict say nothing about ageing."""
        self._samples.clear()

    def see(self, pixels: Pixels, levels: dict[str, float], drive: float, now_s: float) -> bool:
        """Take a picture lit at `drive` times `levels`. True if that brought the memory up to date."""
        profile = profile_of(pixels)
        if not DARK <= profile.max() <= SATURATED:
            return False
        if not self._samples:
            self._since_s = now_s
        self._samples.append(profile / drive)
        if len(self._samples) < MIN_SAMPLES or now_s - self._since_s < WINDOW_S:
            return False
        thirds = [np.median(part, axis=0) for part in np.array_split(np.array(self._samples), 3)]
        self._samples.clear()
        usual = np.median(thirds, axis=0)
        if any(_change(third, usual) is None for third in thirds):
            return False
        self._learn(usual / self.memory.output, levels)
        wanted = float(np.clip(1 / self.memory.output, *self._limits))
        self.memory.gain += float(np.clip(wanted - self.memory.gain, -GAIN_STEP, GAIN_STEP))
        return True

    def _learn(self, profile: Profile, levels: dict[str, float]) -> None:
        looks = self.memory.looks
        changes = {
            index: change
            for index, look in enumerate(looks)
            if look.levels == levels and (change := _change(profile, np.array(look.profile)))
        }
        if changes:
            nearest = min(changes, key=lambda index: abs(changes[index] - 1))
            self.memory.output *= changes[nearest]
            looks.append(looks.pop(nearest))
        else:
            looks.append(Look(levels=levels, profile=profile.tolist()))
            del looks[:-MAX_LOOKS]
