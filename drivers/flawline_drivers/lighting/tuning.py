"""Chooses the levels that show a sample's defect best. It takes pictures through a function, and does no I/O itself."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_drivers.camera.base import Pixels
from flawline_drivers.errors import DeviceError

CELL_MM = 0.5
DEFECT_SIZES_MM = (0.6, 1.5, 4.0)
EXPOSURE_LINES = 256
EXPOSURE_TRIES = 6
HIGHLIGHTS = 0.8
"""What the brightest thousandth of the material should reach, as a share of the camera's range."""
TOO_DARK, SATURATED = 0.2, 0.97
SHARES = (0.0, 0.4, 1.0)
"""A segment's level in a mix, as a share of the brightest's."""
MIN_IMPROVEMENT = 1.05
"""A change to the mix must raise the score by this factor."""
PLAIN_CONTRAST = 8.0
"""The grain of a sample with no defect stays below this, so lesser contrasts count as equal."""

Floats = NDArray[np.float32]
TakePicture = Callable[[dict[str, float], int], Pixels]
"""Lights the segments at these percentages, and returns so many lines of the sample."""


@dataclass(frozen=True)
class SampleSize:
    lines: int
    mm_per_px: float
    mm_per_line: float


@dataclass(frozen=True)
class LightTrial:
    levels: dict[str, float]
    highlights: float
    evenness: float
    """The dimmest part of the material's width over the brightest."""
    contrast: float
    """The strongest mark, in standard deviations of the material's own grain at the mark's size."""

    @property
    def score(self) -> float:
        """0 for an unfit light. A dim one loses a little, since stray light and sensor drift weigh more in it."""
        if not TOO_DARK <= self.highlights < SATURATED:
            return 0.0
        return max(self.contrast, PLAIN_CONTRAST) * self.evenness * math.pow(min(self.highlights / HIGHLIGHTS, 1), 0.25)


def _blur(grey: Floats, sigma_mm: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), sigma_mm / CELL_MM), np.float32)


def _cells(pixels: Pixels, sample: SampleSize) -> Floats:
    """Grey from 0 to 1, in square cells."""
    lines, columns = pixels.shape[:2]
    size = max(1, round(columns * sample.mm_per_px / CELL_MM)), max(1, round(lines * sample.mm_per_line / CELL_MM))
    cells = np.atleast_3d(cv2.resize(pixels.astype(np.float32), size, interpolation=cv2.INTER_AREA))
    return np.asarray(cells.mean(axis=2) / np.iinfo(pixels.dtype).max, np.float32)


def _highlights(pixels: Pixels) -> float:
    return float(np.quantile(pixels[:: max(1, len(pixels) // 512)], 0.999)) / np.iinfo(pixels.dtype).max


def _material_columns(pixels: Pixels) -> slice:
    """The columns around the middle that are about as bright as it is, less a margin for selvedge and wander."""
    profile = np.median(np.atleast_3d(pixels).mean(axis=2), axis=0)
    profile = cv2.blur(profile[None], (max(1, len(profile) // 64), 1))[0]
    middle = len(profile) // 2
    others = np.flatnonzero((profile < profile[middle] / 2) | (profile > profile[middle] * 1.6))
    left, right = others[others < middle].max(initial=0), others[others > middle].min(initial=len(profile))
    margin = (right - left) // 16
    return slice(int(left + margin), int(right - margin))


def measure(pixels: Pixels, sample: SampleSize) -> tuple[float, float]:
    """The evenness and the defect contrast of a picture that shows only material."""
    cells = _cells(pixels, sample)
    profile = np.maximum(_blur(np.median(cells, axis=0)[None], 10), 1e-4)
    flat = (cells / profile).astype(np.float32)
    contrast = 0.0
    for size_mm in DEFECT_SIZES_MM:
        border = round(2 * size_mm / CELL_MM)
        marks = cv2.absdiff(_blur(flat, size_mm), _blur(flat, 3 * size_mm))[border:-border, border:-border]
        if marks.size:
            grain = max(float(np.median(marks)) / 0.6745, 1e-4)
            contrast = max(contrast, float(marks.max()) / grain)
    return float(profile.min() / profile.max()), contrast


def _levels(mix: dict[str, float], level: float) -> dict[str, float]:
    return {name: round(share * level, 1) for name, share in mix.items()}


def _neighbours(mix: dict[str, float]) -> list[dict[str, float]]:
    """The mix itself, and those that differ in one segment."""
    changed = (mix | {name: share} for name in mix for share in SHARES)
    return [other for other in changed if max(other.values()) == 1]


class LightTuner:
    """Tries each segment alone and all together, then changes one segment at a time for as long as that helps."""

    def __init__(
        self, take_picture: TakePicture, segments: Sequence[str], top_level: float, sample: SampleSize
    ) -> None:
        self._take_picture = take_picture
        self._segments = segments
        self._top_level = top_level
        self._sample = sample
        self._columns = slice(None)
        self._trials: dict[frozenset[tuple[str, float]], LightTrial] = {}

    def run(self, on_trial: Callable[[LightTrial], None]) -> LightTrial:
        """The best trial. Raises DeviceError if no light gives a usable picture."""

        def score(mix: dict[str, float]) -> float:
            if (key := frozenset(mix.items())) not in self._trials:
                self._trials[key] = self._try(mix)
                on_trial(self._trials[key])
            return self._trials[key].score

        everything, nothing = dict.fromkeys(self._segments, 1.0), dict.fromkeys(self._segments, 0.0)
        lit = self._take_picture(self._expose(everything), EXPOSURE_LINES)
        self._columns = _material_columns(lit)
        unlit = self._take_picture(nothing, EXPOSURE_LINES)
        if unlit[:, self._columns].mean() >= 0.8 * lit[:, self._columns].mean():
            raise DeviceError(
                "The picture hardly changes when the light is switched off. Check the segments' channels, "
                "the lens cap and the camera's exposure, and shield the sample from other light."
            )
        best = max([*(nothing | {name: 1.0} for name in self._segments), everything], key=score)
        while score(better := max(_neighbours(best), key=score)) > MIN_IMPROVEMENT * score(best):
            best = better
        trial = self._trials[frozenset(best.items())]
        if not trial.score:
            problem = "saturated. Shorten" if trial.highlights >= SATURATED else "too dark. Lengthen"
            raise DeviceError(f"Under every light the picture is {problem} the camera's exposure.")
        return trial

    def _expose(self, mix: dict[str, float]) -> dict[str, float]:
        level = self._top_level / 2
        for _ in range(EXPOSURE_TRIES):
            highlights = _highlights(self._take_picture(_levels(mix, level), EXPOSURE_LINES)[:, self._columns])
            factor = 0.4 if highlights >= SATURATED else HIGHLIGHTS / max(highlights, 0.01)
            before, level = level, float(np.clip(level * factor, 1, self._top_level))
            if abs(level / before - 1) < 0.1:
                break
        return _levels(mix, level)

    def _try(self, mix: dict[str, float]) -> LightTrial:
        levels = self._expose(mix)
        pixels = self._take_picture(levels, self._sample.lines)[:, self._columns]
        return LightTrial(levels, _highlights(pixels), *measure(pixels, self._sample))
