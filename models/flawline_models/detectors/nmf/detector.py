"""The detector of the default form."""

import cv2
import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.core.strips import BAND_LINES
from flawline_models.detectors.nmf.grid import blocks_of_cells
from flawline_models.detectors.nmf.rebuilding import RebuildMapper
from flawline_models.detectors.score_map import MappedDetector
from flawline_models.method import ModelData, Runtime

_HALO = np.ones((25, 25), np.uint8)
"""The cells around a defect whose patches it can spoil."""
_HALO_SHARE = 0.3
"""A cell that scores under this share of the highest score nearby is left out of the box."""
_ALWAYS_BOXED_SCORE = 4.0
"""A cell that scores this much is a defect whatever lies beside it."""


class RebuildDetector(MappedDetector):
    """Its boxes are tight, while its map gives the method's verdict on each block: the highest score within it."""

    def __init__(self, data: ModelData, runtime: Runtime) -> None:
        arrays = (data.arrays[name] for name in ("basis", "centres", "patches", "trust", "furthest"))
        super().__init__(RebuildMapper(*arrays), data, runtime)
        self._block = [side // -(-side // BAND_LINES) for side in data.values["block_px"]]

    def _map_for_boxes(self, scores: Floats) -> Floats:
        """A strong defect spoils the patches that hold it. Their far weaker misfit is left out of its box."""
        known = np.fmax(scores, 0)
        if known.max() < 1:
            return known
        return np.where(
            known >= np.minimum(_HALO_SHARE * cv2.dilate(known, _HALO), _ALWAYS_BOXED_SCORE), known, np.float32(0)
        )

    def _map_for_caller(self, scores: Floats, first_line: int) -> Floats:
        rows = blocks_of_cells(len(scores), self._block[0], first_line)
        columns = blocks_of_cells(scores.shape[1], self._block[1])
        bars = np.stack([np.fmax.reduce(bar) for bar in np.split(scores, np.flatnonzero(np.diff(rows)) + 1)])
        highest = np.fmax.reduceat(bars, np.flatnonzero(np.diff(columns, prepend=-1)), 1)
        return np.maximum(scores, highest.take(columns, 1).take(rows, 0))
