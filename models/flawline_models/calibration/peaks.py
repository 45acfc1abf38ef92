"""Good material summed up as the peak of each channel in each tile, and thresholds that share a budget equally."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from flawline_models.calibration.budget import area_m2
from flawline_models.calibration.report import calibration_report
from flawline_models.calibration.tails import NORMAL_FIELD_SPREAD, gumbel_thresholds
from flawline_models.core.arrays import Flags, Floats
from flawline_models.errors import InputError
from flawline_models.method import Scale

TILE_PX = 128

_MIN_TILES = 4
"""The fit takes quartiles."""
_ENOUGH_TILES = 200
"""With fewer, the report asks for more material."""


@dataclass(frozen=True)
class TilePeaks:
    values: Floats
    """One row per tile and one column per channel, above the channel's usual value."""
    pixels: int
    """How much material was judged."""

    def __post_init__(self) -> None:
        if (tiles := len(self.values)) < _MIN_TILES:
            raise InputError(
                f"These pictures hold too little material to set a threshold: {tiles} squares of {TILE_PX} px, "
                f"and {_MIN_TILES} are needed. Give more or larger pictures of good material."
            )

    def thresholds(self, budget: float, scale: Scale, least_spread: float = NORMAL_FIELD_SPREAD) -> Floats:
        """For each channel, the peak that good material is expected to pass within its share of the budget."""
        tiles, channels = self.values.shape
        tiles_per_alarm = channels * 100 / budget / (area_m2(self.pixels, scale) / tiles)
        return gumbel_thresholds(self.values, tiles_per_alarm, least_spread)

    def report(self, thresholds: Floats, budget: float | None, scale: Scale) -> list[str]:
        """`budget` is None if it set no threshold."""
        area, alarms = area_m2(self.pixels, scale), int((self.values >= thresholds).any(1).sum())
        enough_m2 = area * (_ENOUGH_TILES / len(self.values))
        return calibration_report(area_m2=area, enough_m2=enough_m2, budget=budget, alarms=alarms)


def tile_peaks(maps: Iterator[tuple[Floats, Flags]], cell_px: int) -> TilePeaks:
    """The peaks of the tiles that are at least a quarter material."""
    side, peaks, cells = TILE_PX // cell_px, [], 0
    for planes, judged in maps:
        rows, columns = (np.linspace(0, size, max(1, round(size / side)), False, dtype=int) for size in judged.shape)
        counts = np.add.reduceat(np.add.reduceat(judged, columns, 1, int), rows, 0)
        highest = np.maximum.reduceat(np.maximum.reduceat(np.where(judged, planes, -np.inf), columns, 2), rows, 1)
        kept = counts >= side * side / 4
        peaks.append(highest[:, kept].T)
        cells += int(counts[kept].sum())
    return TilePeaks(np.concatenate(peaks), cells * cell_px**2)
