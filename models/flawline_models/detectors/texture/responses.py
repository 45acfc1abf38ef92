"""Running the matched filters over a strip's planes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy import float32 as f32

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.cells import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.channels import NORMALISED
from flawline_models.detectors.texture.filters import BANKS
from flawline_models.detectors.texture.kernels import UNMASKED, correlate, kernel, pair_peaks, square_means
from flawline_models.detectors.texture.lines import strongest_lines
from flawline_models.detectors.texture.planes import Planes
from flawline_models.detectors.texture.specks import speck_responses
from flawline_models.detectors.texture.sweeps import Sweep

_CLIP = 2.5
"""Lines sum values clipped here, so that a speck cannot pass for a line."""
_BORDER = np.ones((5, 5), np.uint8)
"""Lines leave out the two cells nearest to the end of the material."""
_RIM = np.ones((1, 3), np.uint8)
_RIM_WEIGHT = 0.9
_WHOLE_SHARE = 0.99
"""A square with more material than this lies wholly inside."""
_LEAST_SIZE = f32(1e-4)
"""Keeps the logarithm of a size finite."""


@dataclass(frozen=True, slots=True)
class FilterResponses:
    """The filters' responses to a strip, over the judged bands and two more on each side."""

    first_band: int
    cells: dict[str, Floats]
    sizes: dict[str, Floats]
    """For the channels of NORMALISED, a plane whose mean size says how much the material varies."""
    sources: dict[str, Floats]
    """What lines sum."""
    rim: Floats
    """1 for each cell, but less in the outermost, where a filter lacks part of the weave that it would cancel."""
    known: Floats
    """1 for each square of a band's side that lies wholly inside, else 0."""

    def sweep(self, sweep: Sweep, gains: Floats) -> Floats:
        """One value per cell at right angles to the lines, and per band's side along them."""
        (along, slopes, segments), steps = sweep.lines, CELL_PX // sweep.step_px
        source: Any = self.sources[sweep.source] if along else cv2.transpose(self.sources[sweep.source])
        best = strongest_lines(source, BAND_CELLS * steps, segments, np.array(slopes), gains)
        best = pair_peaks(best, 1, steps) if steps > 1 else best
        return best if along else cv2.transpose(best)  # type: ignore[return-value]

    def scales(self, weft: Floats) -> Floats:
        """For each of NORMALISED, its log size in each square. `weft` is that channel's sweep."""
        # Picks vary together right across the web, so nothing but its own size tells how much that channel varies.
        across = np.abs(weft).reshape(-1, BAND_CELLS, weft.shape[1]).mean(1)
        sizes: Floats = np.stack([*(square_means(self.sizes[name]) for name in NORMALISED[:-1]), across])
        return np.log(sizes + np.float32(_LEAST_SIZE))


def filter_responses(planes: Planes, filters: Mapping[str, Floats]) -> FilterResponses:
    bands = len(planes.inside) // BAND_CELLS
    first, last, _ = planes.around(2).indices(bands)
    rows = slice(first * BAND_CELLS, last * BAND_CELLS)

    def filtered(name: str) -> Floats:
        plane = planes.named[BANKS[name].plane]
        return correlate(plane, filters[name], first * len(plane) // bands, last * len(plane) // bands)[0]  # type: ignore[no-any-return]

    speck, fleck, speck_size, fleck_size = speck_responses(planes.detail, filters["speck"][0], rows.start, rows.stop)
    dot, patch, grain = filtered("dot"), filtered("patch"), filtered("grain")
    cells = {"speck": speck, "fleck": fleck, "dot": pair_peaks(dot, 2, 2), "patch": patch, "grain": grain}
    if planes.tints:
        cells["colour"] = np.sqrt(filtered("red") ** 2 + filtered("blue") ** 2)
    # Where the baseline is a little off, the end of the material is a step, which lines would sum all along it.
    inside = planes.inside.view(np.uint8)
    limits = cv2.erode(inside, _BORDER, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))[rows] * f32(_CLIP)
    rim = (
        f32(_RIM_WEIGHT)
        + f32(1 - _RIM_WEIGHT) * cv2.erode(inside, _RIM, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))[rows]
    )
    mixed = _line_sources(patch, grain, filtered("upright"), filtered("oblique"), limits, dot)
    sizes = cells | {
        "speck": speck_size,
        "fleck": fleck_size,
        "crease": mixed[0],
        "stain": patch * planes.contrast[rows],
    }
    sources = dict(zip(("patch", "along", "across", "rising", "falling"), mixed[1:], strict=True))
    sources["dot"] = dot
    return FilterResponses(
        first,
        cells,
        sizes,
        sources,
        rim.astype(f32, copy=False),
        (square_means(planes.inside[rows].astype(f32)) > _WHOLE_SHARE).astype(f32),
    )


@kernel
def _line_sources(
    patch: Floats, grain: Floats, upright: Floats, oblique: Floats, limits: Floats, dot: Floats
) -> Floats:
    """A crease, cut or scratch is darker and rougher than its surroundings, with a grain that runs its own way.

    Gives that roughness, the clipped shade, and the roughness with the grain along, across, rising and falling.
    Clips `dot` in place.
    """
    out = np.empty((6, len(patch), patch.shape[1]), f32)
    for y in range(len(patch)):
        rough, shade, limit = out[0, y], out[1, y], limits[y]
        for half in range(2):
            line = dot[2 * y + half]
            for x in range(len(rough)):
                line[2 * x] = min(max(line[2 * x], -limit[x]), limit[x]) + UNMASKED
                line[2 * x + 1] = min(max(line[2 * x + 1], -limit[x]), limit[x]) + UNMASKED
        for x in range(len(rough)):
            shade[x] = min(max(patch[y, x], -limit[x]), limit[x])
            rough[x] = min(max(grain[y, x], -limit[x]), limit[x]) - shade[x]
        for pair in range(2):
            source, plus, minus = oblique[y] if pair else upright[y], out[2 + 2 * pair, y], out[3 + 2 * pair, y]
            for x in range(len(rough)):
                way = min(max(source[x], -limit[x]), limit[x])
                plus[x], minus[x] = rough[x] + way, rough[x] - way
    return out
