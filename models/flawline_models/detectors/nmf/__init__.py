"""Patterned fabric, by non-negative matrix factorisation (Xu, Gu and Pan). See docs/methods.md."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from flawline_models.calibration.budget import Budget
from flawline_models.core.strips import BAND_LINES, Pixels
from flawline_models.detectors.nmf.grid import blocks_of_cells
from flawline_models.detectors.nmf.paper import BlockMapper
from flawline_models.detectors.nmf.rebuilding import RebuildMapper
from flawline_models.detectors.score_map import MappedDetector
from flawline_models.material.blocks import Floats
from flawline_models.method import FitResult, MethodSettings, ModelData, Progress, Runtime, Scale

_HALO = np.ones((25, 25), np.uint8)
_HALO_SHARE, _NO_HALO = 0.3, 4.0


class Settings(MethodSettings):
    form: Literal["default", "paper"] = "default"
    false_alarms_per_100_m2: Budget = 10.0
    """Sets the default form's threshold."""
    deviations: float = Field(3.0, gt=0, le=100)
    """Sets the paper's: its C."""
    seed: int = Field(0, ge=0)


class RebuildDetector(MappedDetector):
    """Its boxes are tight, while its map gives the method's verdict on each block: the highest score within it."""

    def __init__(self, data: ModelData, runtime: Runtime) -> None:
        arrays = (data.arrays[name] for name in ("basis", "centres", "patches", "trust", "furthest"))
        super().__init__(RebuildMapper(*arrays), data, runtime)
        self._block = [side // -(-side // BAND_LINES) for side in data.values["block_px"]]

    def _boxed(self, scores: Floats) -> Floats:
        """A strong defect spoils the patches that hold it. Their far weaker misfit is left out of its box."""
        known = np.fmax(scores, 0)
        if known.max() < 1:
            return known
        return np.where(known >= np.minimum(_HALO_SHARE * cv2.dilate(known, _HALO), _NO_HALO), known, np.float32(0))

    def _shown(self, scores: Floats, first_line: int) -> Floats:
        rows = blocks_of_cells(len(scores), self._block[0], first_line)
        columns = blocks_of_cells(scores.shape[1], self._block[1])
        bars = np.stack([np.fmax.reduce(bar) for bar in np.split(scores, np.flatnonzero(np.diff(rows)) + 1)])
        highest = np.fmax.reduceat(bars, np.flatnonzero(np.diff(columns, prepend=-1)), 1)
        return np.maximum(scores, highest.take(columns, 1).take(rows, 0))


def teach(images: Sequence[Pixels], settings: Settings, scale: Scale, progress: Progress) -> FitResult:
    from flawline_models.detectors.nmf.teaching import teach_pattern

    return teach_pattern(images, settings, scale, progress)


def load_detector(data: ModelData, runtime: Runtime) -> MappedDetector:
    if data.values["form"] == "paper":
        height, width = data.values["block_px"]
        return MappedDetector(BlockMapper((height, width), data.arrays["standard"]), data, runtime, floor=1.0)
    return RebuildDetector(data, runtime)
