"""How far a channel's peaks will reach on far more good material than a lesson holds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flawline_models.material.blocks import Floats


class Tail(NamedTuple):
    """The excess of a power of the highest peaks is taken to be exponential."""

    powers: tuple[float, ...] = (2.0,)
    """2 for the peaks of smooth noise. A later, heavier one is taken only if it fits clearly better."""
    headroom: float = 2.2
    """No threshold is further above the highest tiles: a plain fault is to be found even on marked material."""


_CLEARLY = 3.0
"""A log likelihood ratio."""
_CHANCE = 0.05


def threshold(squares: Floats, homes: NDArray[np.int64], tiles: Floats, alarms: float, tail: Tail) -> float:
    """The value that so many of the squares' peaks are expected to pass, which may be far less than one.

    `homes` gives each square's tile, and `tiles` each tile's peak. A few tiles may hold defects that nobody noticed:
    2 of 10, 7 of 100, 22 of 1,000. They are left out if the rest could hardly have given their peaks.
    """
    few = int(1 + np.sqrt(len(tiles)) / 1.5)
    highest = np.argsort(-tiles)[: min(few, len(tiles) // 3)]
    odd = highest[tiles[highest] > _extrapolate(squares, tiles, few, _CHANCE, Tail())]
    return _extrapolate(
        squares[~np.isin(homes, odd)], np.delete(tiles, odd), max(1, (few + 1) // 2 - len(odd)), alarms, tail
    )


def _extrapolate(squares: Floats, tiles: Floats, doubted: int, alarms: float, tail: Tail) -> float:
    """The peaks of the `doubted` highest tiles count only as being high."""
    peaks = np.sort(squares.astype(np.float64).clip(1e-3))[::-1]
    cap = max(1e-3, float(np.sort(tiles)[::-1][min(doubted, len(tiles) // 3)]))
    capped = int((peaks > cap).sum())
    count = min(max(min(capped + int(9 * np.sqrt(len(peaks))), len(peaks) // 2), capped + 1), len(peaks) - 1)
    if alarms >= count:
        return float(peaks[min(int(alarms), len(peaks) - 1)])
    fits = []
    for index, power in enumerate(tail.powers):
        spread = (np.minimum(peaks[:count], cap) ** power - peaks[count] ** power).sum() / max(1, count - capped) + 1e-6
        likelihood = (np.log(power / spread) + (power - 1) * np.log(peaks[capped:count])).sum() - _CLEARLY * (index > 0)
        fits.append((likelihood, (peaks[count] ** power + spread * np.log(count / alarms)) ** (1 / power)))
    return float(min(max(fits)[1], tail.headroom * cap))
