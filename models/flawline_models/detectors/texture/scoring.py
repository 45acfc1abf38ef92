"""From evidence to maps of scores, in which 1 is the alarm threshold."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.cells import BAND_CELLS
from flawline_models.detectors.texture.channels import CHANNELS
from flawline_models.detectors.texture.evidence import Evidence
from flawline_models.detectors.texture.kernels import (
    UNMASKED,
    kernel,
)
from flawline_models.detectors.texture.preprocessing import PreparedStrip


class ScoreMaps(NamedTuple):
    """Maps of cells, which span the judged bands and one more on each side. `CHANNELS` says what goes into each."""

    scores: Floats
    """The highest score of all channels."""
    sharp: Floats
    """The highest score of the channels that place a fault exactly, `specks` included."""
    specks: Floats
    """The highest score of the two finest channels."""
    broad: Floats
    """The highest score of the channels for stains."""
    long: Floats
    """The highest score of the channels for faults that run far across the web."""
    flecks: Floats
    """The signed response of the fleck filter. It is no score."""


class Gain(NamedTuple):
    """How one sign of a channel's evidence becomes a score."""

    factor: float
    steepness: float = 1.0
    """Scores under 1 fall away this many times as fast."""


def score_maps(strip: PreparedStrip, evidence: Iterable[Evidence], gains: Mapping[str, Sequence[Gain]]) -> ScoreMaps:
    """`evidence` is not read if the strip has nothing to judge."""
    planes, core = strip.planes, strip.planes.core
    shape = len(ScoreMaps._fields), len(strip.judged) + 2 * BAND_CELLS, strip.judged.shape[1]
    maps = ScoreMaps(*np.zeros(shape, np.float32))
    if not strip.judged.any():
        return maps
    first, last = planes.around(1).start, planes.around(1).stop
    inner = slice(BAND_CELLS, -BAND_CELLS)
    wider = slice((first - core.start + 1) * BAND_CELLS, (last - core.start + 1) * BAND_CELLS)
    for each in evidence:
        for name in CHANNELS[each.channel].maps:
            # Only sharp evidence is valid in the bands beside the judged ones.
            rows, first_band = (wider, first) if name in ("specks", "sharp") else (inner, core.start)
            raise_scores(getattr(maps, name)[rows], first_band, each, *gains[each.channel])
        if each.channel == "fleck":
            skip = (first - each.first_band) * BAND_CELLS
            maps.flecks[wider] = each.values[skip : skip + wider.stop - wider.start]
    np.maximum(maps.sharp, maps.specks, out=maps.sharp)
    maps.sharp[wider] *= planes.inside[first * BAND_CELLS : last * BAND_CELLS]
    np.maximum(maps.scores, np.maximum(np.maximum(maps.sharp, maps.broad), maps.long), out=maps.scores)
    maps.scores[inner] *= strip.judged
    return maps


def raise_scores(scores: Floats, first_band: int, evidence: Evidence, up: Gain, down: Gain) -> None:
    """Raise a map of cells to the scores of the evidence, with `up` for its positive values."""
    _, values, band_rows, column_cells, first, weights = evidence
    gains = f32(up.factor), f32(-down.factor), f32(up.steepness), f32(down.steepness)
    _raise(scores, values, weights, first_band - first, band_rows, column_cells, gains)


@kernel
def _raise(
    scores: Floats,
    values: Floats,
    weights: Floats,
    skip: int,
    band_rows: int,
    column_cells: int,
    gains: tuple[f32, ...],
) -> None:
    """The loops are written out for the 4 cells of a band's side."""
    up, down, up_steepness, down_steepness = gains
    columns = scores.shape[1]
    factors, wide = np.empty(columns + 4, f32), np.empty(columns + 4, f32)
    for y in range(len(scores)):
        band, out = y // 4 + skip, scores[y]
        if y % 4 == 0:
            row = weights[band]
            for x in range(len(row)):
                factors[4 * x] = factors[4 * x + 1] = factors[4 * x + 2] = factors[4 * x + 3] = row[x]
        line = values[band * band_rows + y % 4 * band_rows // 4]
        if column_cells == 4:
            for x in range(len(line)):
                wide[4 * x] = wide[4 * x + 1] = wide[4 * x + 2] = wide[4 * x + 3] = line[x]
        elif column_cells == 2:
            for x in range(len(line)):
                wide[2 * x] = wide[2 * x + 1] = line[x]
        source = line if column_cells == 1 else wide
        for x in range(columns):
            value = source[x] * factors[x]
            score = max(value * up, value * down)
            score = score + min(score - f32(1), f32(0)) * ((up_steepness if value > 0 else down_steepness) - f32(1))
            out[x] = max(out[x], score) + UNMASKED
