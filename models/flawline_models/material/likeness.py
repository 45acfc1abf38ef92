"""Which blocks look like the material, also under less light or in soft focus, and which bands look like another."""

import numba
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Flags, Floats
from flawline_models.material.background import CLIPPED
from flawline_models.material.blocks import Blocks
from flawline_models.material.description import Material

_MOST_GAIN = 3.0
"""The limits of level follow a band that is up to this many times darker or lighter than they allow."""
_LIMIT_CLEARANCE = 1.4
"""They keep this factor away from the band's own level, so that uneven light loses none of it."""
_CRISP_FACTOR = 2.0
"""A band is in focus if a tenth of its blocks have this many times the least contrast of material."""
_SOFT_SHARE, _SOFTEST = 0.35, 0.2
"""In soft focus, material has this share of the band's high contrast, but no less than this share of the limit."""
_LOOK_ROOM = np.array((0.33, 1.1, 0.42, 0.7, 0.22, 0.22), np.float32)
"""Material whose looks lie this far outside the taught range, and a third of that range, is plainly another article.
Speed changes the contrasts along the web, so they have more room."""
_LEAST_PAIRS = 8
_PATTERN_BLOCKS = 4
"""Pattern compares blocks this far apart, which uneven light hardly affects."""


def within_limits(blocks: Blocks, darkest: float, lightest: float, flattest: float) -> Flags:
    like: Flags = (blocks.level >= darkest) & (blocks.level <= lightest) & (blocks.contrasts[0] >= flattest)
    return like


def like_material(blocks: Blocks, material: Material) -> tuple[Flags, NDArray[np.int8]]:
    """The blocks that are like the material; and -1 for each block that is too dark for it, or 1 if too light."""
    like, tone = np.empty(blocks.level.shape, np.bool_), np.empty(blocks.level.shape, np.int8)
    limits = (material.darkest, material.lightest, material.flattest)
    _classify(blocks.level, blocks.contrasts[0], blocks.contrasts[2], *limits, material.belt_level or 0.0, like, tone)
    return like, tone


@numba.njit(cache=True, nogil=True)
def _classify(
    levels: Floats,
    fine: Floats,
    coarse: Floats,
    darkest: float,
    lightest: float,
    flattest: float,
    belt: float,
    like: Flags,
    tone: NDArray[np.int8],
) -> None:
    """Each band moves the limits by itself. Hides keep the taught ones, since a band may show nothing but belt."""
    for band in range(len(levels)):
        level, contrast = levels[band], fine[band]
        low, high, flat = darkest, lightest, flattest
        if not belt:
            own = _level_of_detail(level, contrast, darkest / _MOST_GAIN, min(lightest * _MOST_GAIN, CLIPPED), flattest)
            if own and not darkest * 1.15 <= own <= lightest / 1.15:
                low = min(darkest, own / _LIMIT_CLEARANCE)
                high = max(lightest, min(own * _LIMIT_CLEARANCE, CLIPPED))
            flat = _flat_limit(level, contrast, coarse[band], low, high, flattest)
        for block in range(len(level)):
            tone[band, block] = int(level[block] > high) - int(level[block] < low)
            like[band, block] = tone[band, block] == 0 and contrast[block] >= flat


@numba.njit(cache=True, nogil=True)
def _level_of_detail(level: Floats, contrast: Floats, low: float, high: float, flattest: float) -> float:
    """The level that half of the band's detail lies below, to a whole number; 0 if it has next to none."""
    detail, count = np.zeros(257, np.float32), 0
    for block in range(len(level)):
        if low <= level[block] <= high and contrast[block] >= flattest:
            detail[int(level[block])] += contrast[block] * level[block]
            count += 1
    if 8 * count < len(level):
        return 0.0
    sums = detail.cumsum()
    return float(np.searchsorted(sums, sums[-1] / 2) + 0.5)


@numba.njit(cache=True, nogil=True)
def _flat_limit(level: Floats, fine: Floats, coarse: Floats, low: float, high: float, flattest: float) -> float:
    """Lower than `flattest` where nearly the whole band has lost its fine contrast, and what is left is no noise."""
    count = crisp = 0
    for block in range(len(level)):
        if low <= level[block] <= high:
            count += 1
            crisp += fine[block] >= _CRISP_FACTOR * flattest
    if 10 * crisp >= count:
        return flattest
    usable = (level >= low) & (level <= high)
    soft = min(flattest, _SOFT_SHARE * float(np.quantile(fine[usable], 0.9)))
    if not (usable[:2].any() and usable[-2:].any()):  # Beside a background of another level, the level is enough.
        return soft
    is_noise = np.median(coarse[usable]) < 0.4 * np.median(fine[usable])
    return flattest if is_noise else max(soft, _SOFTEST * flattest)


def looks(blocks: Blocks, like: Flags) -> Floats:
    """Each band's log contrasts and tints: the median over the blocks that are like the material."""
    planes = blocks.contrasts if blocks.tints is None else np.concatenate([blocks.contrasts, blocks.tints])
    ordered = np.sort(np.where(like, planes, np.float32(1e3)), axis=2)
    medians: Floats = np.log(ordered[:, np.arange(len(like)), like.sum(1) // 2]).T
    return medians


def pattern(blocks: Blocks, inside: Flags) -> Floats:
    """For each band, the log factor between near blocks that one pair in ten exceeds; NaN if it has too few."""
    pairs = inside[:, _PATTERN_BLOCKS:] & inside[:, :-_PATTERN_BLOCKS]
    if not pairs.size:
        return np.full(len(inside), np.nan, np.float32)
    logs = np.log(blocks.level)
    ordered = np.sort(np.abs(logs[:, _PATTERN_BLOCKS:] - logs[:, :-_PATTERN_BLOCKS]) * pairs, axis=1)
    highest: Floats = ordered[np.arange(len(inside)), -1 - pairs.sum(1) // 10]
    highest[pairs.sum(1) < _LEAST_PAIRS] = np.nan
    return highest


def strangeness(band_looks: Floats, material: Material) -> Floats:
    """For each band: 0 if it looks as taught, and 1 or more if it is plainly of another article."""
    count = min(band_looks.shape[1], len(material.low))
    low, high = np.array((material.low[:count], material.high[:count]), np.float32)
    room = _LOOK_ROOM[:count] + (high - low) / 3
    apart: Floats = (np.maximum(low - band_looks[:, :count], band_looks[:, :count] - high) / room).max(1, initial=0)
    return apart
