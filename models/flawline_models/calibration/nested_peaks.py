"""Good material summed up at two sizes, for thresholds that each have their own share of the budget and their own tail.

Small squares give enough peaks to fit a tail. They are grouped in tiles, so that a defect can be left out whole.
"""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.calibration.budget import area_m2
from flawline_models.calibration.report import calibration_report
from flawline_models.calibration.tails import Tail, exceedance_threshold
from flawline_models.core.arrays import Flags, Floats
from flawline_models.method import Scale

_SQUARE_PX = 64
_TILE_SQUARES = 4
"""A tile's side. A defect seldom outgrows 256 px."""
_LEAST_JUDGED_SHARE = 0.3
"""A square with less material than this would give too low a peak."""
_ENOUGH_PIXELS = 6_000_000
"""With fewer, the report asks for more material."""


class NestedPeaks[Key: Hashable]:
    """Collects the peaks of score maps, strip by strip. Every strip must bring the same keys."""

    def __init__(self, cell_px: int) -> None:
        self._cell_px = cell_px
        self._squares: dict[Key, list[Floats]] = {}
        self._tiles: dict[Key, list[Floats]] = {}
        self._tile_of_square: list[NDArray[np.int64]] = []
        self._held_out: list[Flags] = []
        self._tile_count = self._pixels = 0

    @property
    def keys(self) -> list[Key]:
        return list(self._squares)

    def add(self, maps: Mapping[Key, Floats], judged: Flags, held_out: Flags) -> None:
        """The maps are not negative. `held_out` flags the columns of cells that no fit has seen."""
        side = _SQUARE_PX // self._cell_px
        squares = _pooled(judged.astype(np.float32), side, np.add) > _LEAST_JUDGED_SHARE * side**2
        tiles = _pooled(squares, _TILE_SQUARES, np.maximum)
        for key, scores in maps.items():
            peaks = _pooled(scores * judged, side, np.maximum)
            self._squares.setdefault(key, []).append(peaks[squares])
            self._tiles.setdefault(key, []).append(_pooled(peaks * squares, _TILE_SQUARES, np.maximum)[tiles])
        numbers = self._tile_count + tiles.cumsum().reshape(tiles.shape) - 1
        numbers = numbers.repeat(_TILE_SQUARES, 0).repeat(_TILE_SQUARES, 1)
        self._tile_of_square.append(numbers[: len(squares), : squares.shape[1]][squares])
        self._held_out.append(np.broadcast_to(held_out[::side], squares.shape)[squares])
        self._tile_count += int(tiles.sum())
        self._pixels += int(judged.sum()) * self._cell_px**2

    def threshold(self, key: Key, budget: float, share: float, scale: Scale, tail: Tail) -> float:
        """The peak that good material is expected to pass within `share` of the budget."""
        alarms = budget * area_m2(self._pixels, scale) / 100 * share
        peaks = (
            np.concatenate(self._squares[key]),
            np.concatenate(self._tile_of_square),
            np.concatenate(self._tiles[key]),
        )
        # No tail is taken to be lighter than that of smooth noise.
        return max(exceedance_threshold(*peaks, alarms, each) for each in {tail, Tail()})

    def median(self, key: Key) -> float:
        """The peak of a usual square."""
        return float(np.median(np.concatenate(self._squares[key])))

    def held_out_excess(self, key: Key) -> float:
        """How much higher the usual peak is on held-out material than on the rest. It measures overfitting."""
        peaks, held_out = np.concatenate(self._squares[key]), np.concatenate(self._held_out)
        if held_out.all() or not held_out.any():
            return 0.0
        return max(0.0, float(np.median(peaks[held_out]) - np.median(peaks[~held_out])))

    def report(self, thresholds: Mapping[Key, float], budget: float, scale: Scale) -> list[str]:
        over = [np.concatenate(peaks) >= thresholds[key] for key, peaks in self._tiles.items()]
        return calibration_report(
            area_m2=area_m2(self._pixels, scale),
            enough_m2=area_m2(_ENOUGH_PIXELS, scale),
            budget=budget,
            alarms=int(np.any(over, 0).sum()),
            held_out_share=float(np.concatenate(self._held_out).mean()),
        )


def _pooled(cells: NDArray[Any], side: int, combine: np.ufunc) -> NDArray[Any]:
    """Each block of `side` by `side` cells as one value, with zeros beyond the far sides."""
    padded = np.pad(cells, [(0, -size % side) for size in cells.shape])
    rows = combine.reduce(padded.reshape(-1, side, padded.shape[1]), 1)
    return combine.reduce(np.ascontiguousarray(rows.T).reshape(-1, side, len(rows)), 1).T  # type: ignore[no-any-return]
