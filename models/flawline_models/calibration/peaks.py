"""Summing up good material as the peak of each channel in each tile."""

from collections.abc import Iterator

import numpy as np

from flawline_models.calibration.thresholds import TILE_PX, Peaks
from flawline_models.material.blocks import Floats
from flawline_models.material.mask import Flags


def tile_peaks(maps: Iterator[tuple[Floats, Flags]], cell_px: int) -> Peaks:
    """The peaks of the tiles that are at least a quarter material."""
    side, peaks, cells = TILE_PX // cell_px, [], 0
    for planes, judged in maps:
        rows, columns = (np.linspace(0, size, max(1, round(size / side)), False, dtype=int) for size in judged.shape)
        counts = np.add.reduceat(np.add.reduceat(judged, columns, 1, int), rows, 0)
        highest = np.maximum.reduceat(np.maximum.reduceat(np.where(judged, planes, -np.inf), columns, 2), rows, 1)
        kept = counts >= side * side / 4
        peaks.append(highest[:, kept].T)
        cells += int(counts[kept].sum())
    return Peaks(np.concatenate(peaks), cells * cell_px**2)
