"""Estimating how high a channel's peaks will reach on far more good material than teaching has seen.

Teaching sees much less than the area per false alarm, so every threshold is an extrapolation. There are two estimators:
`gumbel_thresholds` needs only a few peaks, and `exceedance_threshold` can follow the heavy tail of dusty material.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats

NORMAL_FIELD_SPREAD = 0.1
"""A few tiles can look more alike than they are. A normal field's spread is at least this share of its median."""

_PEAK_MARGIN = 1.3
"""Real material has rarer and stronger specks than a smooth field, so a threshold clears its peaks by this factor."""
_MIN_LOG_LIKELIHOOD_RATIO = 3.0
"""A heavier tail is taken only if it fits this much better, since it raises the threshold far."""
_OUTLIER_CHANCE = 0.05
"""A tile is taken for a defect if the others would give its peak less often than this."""
_TAIL_PEAKS_PER_ROOT = 9
"""The fit takes the highest peaks: this many times the square root of their number."""
_LEAST_PEAK = 1e-3
"""Keeps the logarithm of a peak finite."""


class Tail(NamedTuple):
    """A model of the highest peaks: raised to some power, their excess over a high value is exponential."""

    powers: tuple[float, ...] = (2.0,)
    """2 suits the peaks of smooth noise. A later, heavier one is taken only if it fits clearly better."""
    headroom: float = 2.2
    """No threshold exceeds the highest tiles by a larger factor, so a plain fault is found even on marked material."""


def gumbel_thresholds(peaks: Floats, tiles_per_alarm: float, least_spread: float) -> Floats:
    """For each column of peaks, the value that one tile in `tiles_per_alarm` is expected to pass.

    The square of the peak of a smooth random field follows Gumbel's law, which is fitted by quartiles so that a few
    defects cannot move it. The threshold also clears all but a few of the peaks, which may be defects that nobody
    noticed: 1 in 10 tiles, 3 in 100, 33 in 10,000.
    """
    tiles, channels = peaks.shape
    low, middle, high = np.quantile(np.maximum(peaks, 0) ** 2, (0.25, 0.5, 0.75), axis=0)
    spread = np.maximum((high - low) / np.log(np.log(0.25) / np.log(0.75)), least_spread * middle)
    tail = np.sqrt(middle + spread * np.log(max(1.0, tiles_per_alarm * np.log(2))))
    unnoticed = min(tiles // 2, int(max(np.sqrt(tiles) / 3, tiles * channels / tiles_per_alarm)))
    limits = np.maximum(tail, _PEAK_MARGIN * np.sort(peaks, 0)[-1 - unnoticed])
    # A channel that is always zero, such as colour on grey pictures, gives nothing to set a threshold by.
    return np.where(limits > 0, limits, np.inf).astype(np.float32)


def exceedance_threshold(
    squares: Floats, tile_of_square: NDArray[np.int64], tiles: Floats, alarms: float, tail: Tail
) -> float:
    """The value that `alarms` of the squares' peaks are expected to pass. `alarms` may be far less than one.

    `tiles` holds the peak of each group of squares. A few tiles may hold defects that nobody noticed: 2 of 10, 7 of
    100, 22 of 1,000. They are left out if the rest could hardly have given their peaks.
    """
    suspects = int(1 + np.sqrt(len(tiles)) / 1.5)
    highest = np.argsort(-tiles)[: min(suspects, len(tiles) // 3)]
    outliers = highest[tiles[highest] > _extrapolate(squares, tiles, suspects, _OUTLIER_CHANCE, Tail())]
    censored = max(1, (suspects + 1) // 2 - len(outliers))
    return _extrapolate(squares[~np.isin(tile_of_square, outliers)], np.delete(tiles, outliers), censored, alarms, tail)


def _extrapolate(squares: Floats, tiles: Floats, censored: int, alarms: float, tail: Tail) -> float:
    """The peaks of the `censored` highest tiles count only as being high, whatever their values."""
    peaks = np.sort(squares.astype(np.float64).clip(_LEAST_PEAK))[::-1]
    cap = max(_LEAST_PEAK, float(np.sort(tiles)[::-1][min(censored, len(tiles) // 3)]))
    capped = int((peaks > cap).sum())
    wanted = min(capped + int(_TAIL_PEAKS_PER_ROOT * np.sqrt(len(peaks))), len(peaks) // 2)
    count = min(max(wanted, capped + 1), len(peaks) - 1)
    if alarms >= count:
        return float(peaks[min(int(alarms), len(peaks) - 1)])
    fits = []
    for index, power in enumerate(tail.powers):
        spread = (np.minimum(peaks[:count], cap) ** power - peaks[count] ** power).sum() / max(1, count - capped) + 1e-6
        likelihood = (np.log(power / spread) + (power - 1) * np.log(peaks[capped:count])).sum()
        penalty = _MIN_LOG_LIKELIHOOD_RATIO * (index > 0)
        fits.append((likelihood - penalty, (peaks[count] ** power + spread * np.log(count / alarms)) ** (1 / power)))
    return float(min(max(fits)[1], tail.headroom * cap))
