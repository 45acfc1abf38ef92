"""Tells the slow fading of LEDs from changes in what they shine on. It does no I/O.

A reference scene is the brightness across the picture, as new LEDs would give it at the configured levels. Each cloth
has one, and so has the empty belt. A picture close to a known scene shows how far the LEDs have faded, and any other
steady picture becomes a new scene. Because scenes are kept, the estimate does not drift with each new roll or restart.
"""

from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from flawline_drivers.camera.base import Pixels

BANDS = 32
MAX_SCENES = 64
WINDOW_S = 60.0
MIN_SAMPLES = 20
TOLERANCE = 0.04
"""LEDs do not change by this much from one minute to the next."""
AGREEING_SHARE = 0.75
GAIN_STEP = 0.005
DARK, SATURATED = 0.05, 0.97

Profile = NDArray[np.float64]
Factor = Annotated[FiniteFloat, Field(gt=0)]


class ReferenceScene(BaseModel):
    levels: dict[str, float]
    profile: Annotated[list[Factor], Field(min_length=BANDS, max_length=BANDS)]


class AgeingState(BaseModel):
    """The part of the compensation that is saved across restarts."""

    version: Literal[1] = 1
    gain: Factor = 1.0
    output: Factor = 1.0
    """The light that the LEDs give, as a share of what they gave when first seen."""
    scenes: list[ReferenceScene] = Field(default_factory=list, alias="looks")
    """The scene that was seen most recently comes last. The alias is its key in a file of version 1."""


def profile_of(pixels: Pixels) -> Profile:
    """The mean brightness of each band across the picture, from 0 to 1."""
    lines = pixels[:: max(1, len(pixels) // 37)]
    columns = lines.mean(axis=0).reshape(pixels.shape[1], -1).mean(axis=1)
    bands = np.array([band.mean() for band in np.array_split(np.resize(columns, max(len(columns), BANDS)), BANDS)])
    return np.asarray(np.maximum(bands / np.iinfo(pixels.dtype).max, 1e-6), np.float64)


def _brightness_ratio(profile: Profile, reference: Profile) -> float | None:
    """The factor between two views of the same thing, or None if they show different things."""
    brighter = np.maximum(profile, reference)
    ratios = (profile / reference)[brighter >= brighter.max() / 2]
    close = np.abs(ratios - 1) <= TOLERANCE
    return float(np.median(ratios)) if close.mean() >= AGREEING_SHARE else None


class AgeingCompensator:
    """Estimates the fading from about a minute of pictures at a time, and moves the gain to make up for it."""

    def __init__(self, state: AgeingState, min_gain: float, max_gain: float) -> None:
        self.state = state
        self._limits = min_gain, max_gain
        self._samples: list[Profile] = []
        self._since_s = 0.0
        state.gain = float(np.clip(state.gain, *self._limits))

    def discard_samples(self) -> None:
        """Call this when the light changes or fails, since the pictures so far then say nothing about ageing."""
        self._samples.clear()

    def add_picture(self, pixels: Pixels, levels: dict[str, float], drive: float, now_s: float) -> bool:
        """Takes a picture that was lit at `drive` times `levels`. Returns True if it updated the state."""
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
        if any(_brightness_ratio(third, usual) is None for third in thirds):
            return False
        self._match_scene(usual / self.state.output, levels)
        wanted = float(np.clip(1 / self.state.output, *self._limits))
        self.state.gain += float(np.clip(wanted - self.state.gain, -GAIN_STEP, GAIN_STEP))
        return True

    def _match_scene(self, profile: Profile, levels: dict[str, float]) -> None:
        scenes = self.state.scenes
        ratios = {
            index: ratio
            for index, scene in enumerate(scenes)
            if scene.levels == levels and (ratio := _brightness_ratio(profile, np.array(scene.profile)))
        }
        if ratios:
            nearest = min(ratios, key=lambda index: abs(ratios[index] - 1))
            self.state.output *= ratios[nearest]
            scenes.append(scenes.pop(nearest))
        else:
            scenes.append(ReferenceScene(levels=levels, profile=profile.tolist()))
            del scenes[:-MAX_SCENES]
