"""The evidence for each kind of fault, in deviations of good material. Each channel gets thresholds of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from flawline_models.core.arrays import Floats
from flawline_models.detectors.texture.filters import BANKS
from flawline_models.detectors.texture.kernels import (
    UNMASKED,
    correlate,
    kernel,
    pair_peaks,
    square_means,
    stronger,
    weaker,
)
from flawline_models.detectors.texture.lines import Fan, fan, strongest_lines
from flawline_models.detectors.texture.normal import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.planes import Planes
from flawline_models.detectors.texture.specks import speck_responses

SHARP = ("speck", "fleck", "dot", "patch", "colour", "pattern")
"""These channels place a fault exactly, and hold for one band around the judged ones."""
BROAD = ("stain", "cloud", "smear", "bar", "colour")
LONG = ("weft", "band", "bar")
"""These see faults that run far across the web."""
SCALED = ("speck", "fleck", "dot", "patch", "grain", "crease", "stain", "weft")
"""These are divided by their own size nearby, since speed, focus and grain vary."""

_CLIP = 2.5
"""Lines sum values clipped here, so that a speck cannot pass for a line."""
_SCALE_SQUARES = 17
_RINGING = {name: np.ones((side, side), np.uint8) for name, side in (("speck", 3), ("fleck", 3), ("dot", 5))}
_BORDER = np.ones((5, 5), np.uint8)
_ROOM = 1.3
"""Stains and bars are discounted only where the material is over this many times as restless as usual."""
_STAIN_REACH = np.ones((9, 21), np.uint8)


class Sweep(NamedTuple):
    channel: str
    source: str
    step_px: int
    scale: str
    lines: Fan


# Lines across the web stay under a slope of 0.8, which keeps them within two bands of their middle.
SWEEPS = (
    Sweep("weft", "dot", 4, "weft", fan(False, -0.11, 0.11, 15, 15)),
    Sweep("band", "patch", 8, "band", fan(False, -0.12, 0.12, 9, 15)),
    Sweep("warp", "dot", 4, "dot", fan(True, -0.05, 0.05, 3)),
    Sweep("streak", "patch", 8, "streak", fan(True, -1.2, 1.2, 17)),
    Sweep("streak", "patch", 8, "streak", fan(False, -0.75, 0.75, 13)),
    Sweep("crease", "along", 8, "crease", fan(True, -0.375, 0.375, 7)),
    Sweep("crease", "falling", 8, "crease", fan(True, 0.5, 1.25, 6)),
    Sweep("crease", "rising", 8, "crease", fan(True, -1.25, -0.5, 6)),
    Sweep("crease", "across", 8, "crease", fan(False, -0.375, 0.375, 7)),
    Sweep("crease", "falling", 8, "crease", fan(False, 0.5, 0.75, 3)),
    Sweep("crease", "rising", 8, "crease", fan(False, -0.75, -0.5, 3)),
)


class Evidence(NamedTuple):
    channel: str
    values: Floats
    """Signed, over the strip's bands from `first_band`, at any step from a cell to a band each way."""
    band_rows: int
    column_cells: int
    first_band: int
    weights: Floats
    """A factor for each square of a band's side."""


@dataclass(frozen=True, slots=True)
class Responses:
    """The filters' responses to a strip, over the judged bands and two more on each side."""

    first_band: int
    cells: dict[str, Floats]
    sizes: dict[str, Floats]
    """For the channels of SCALED, a plane whose mean size says how restless the material is."""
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
        """For each of SCALED, its log size in each square. `weft` is that channel's sweep."""
        # Picks vary together right across the web, so nothing but its own size tells how restless that channel is.
        across = np.abs(weft).reshape(-1, BAND_CELLS, weft.shape[1]).mean(1)
        return np.log(np.stack([*(square_means(self.sizes[name]) for name in SCALED[:-1]), across]) + f32(1e-4))


def respond(planes: Planes, filters: Mapping[str, Floats]) -> Responses:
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
    # Where the normal is a little off, the end of the material is a step, which lines would sum all along it.
    inside = planes.inside.view(np.uint8)
    limits = cv2.erode(inside, _BORDER, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))[rows] * f32(_CLIP)
    rim = (
        f32(0.9) + f32(0.1) * cv2.erode(inside, _BORDER[:1, :3], borderType=cv2.BORDER_CONSTANT, borderValue=(0,))[rows]
    )
    mixed = _mix(patch, grain, filtered("upright"), filtered("oblique"), limits, dot)
    sizes = cells | {
        "speck": speck_size,
        "fleck": fleck_size,
        "crease": mixed[0],
        "stain": patch * planes.contrast[rows],
    }
    sources = dict(zip(("patch", "along", "across", "rising", "falling"), mixed[1:], strict=True))
    sources["dot"] = dot
    return Responses(
        first,
        cells,
        sizes,
        sources,
        rim.astype(f32, copy=False),
        (square_means(planes.inside[rows].astype(f32)) > 0.99).astype(f32),
    )


def gather(planes: Planes, responses: Responses, taught: Mapping[str, Floats]) -> Iterator[Evidence]:
    """`taught` holds the filters, the gain of each sweep's slopes, and the usual, least and most of each scale."""
    sweeps = [responses.sweep(sweep, taught[f"sweep{index}"]) for index, sweep in enumerate(SWEEPS)]
    weights = dict(zip(SCALED, _weights(responses.scales(sweeps[0]), responses.known, taught["scales"]), strict=True))
    first, ones = responses.first_band, np.ones_like(responses.known)
    # Near a side the normal is extrapolated, and its errors could pass for a broad fault.
    sides = f32(0.45) + f32(0.55) * _across(responses.known, 9)
    calm = np.minimum(_ROOM * weights["weft"], 1)
    weights["weft"], weights["band"] = weights["dot"] * calm, weights["patch"] * calm
    weights["streak"] = weights["patch"] * sides
    for name, values in responses.cells.items():
        if name in _RINGING:
            values = _own(values[None], values, _highest(values, _RINGING[name])) * responses.rim
        yield Evidence(name, values, BAND_CELLS, 1, first, weights.get(name, ones))
    for sweep, best in zip(SWEEPS, sweeps, strict=True):
        band_rows, column_cells = (1, 1) if sweep.lines.along else (BAND_CELLS, BAND_CELLS)
        yield Evidence(sweep.channel, best, band_rows, column_cells, first, weights[sweep.scale])
    level, core = planes.named["level16"], planes.core
    rows, skip = slice(2 * core.start, 2 * core.stop), core.start - first
    peaks = _highest(level, _STAIN_REACH)[rows]
    trust = (np.minimum(_ROOM * weights["stain"], 1) * sides)[skip:]
    for name in ("stain", "cloud", "smear"):
        values = _own(correlate(level, taught[name], rows.start, rows.stop), level[rows], peaks)
        yield Evidence(name, values, 2, 2, core.start, trust)
    bars = _bars(planes.level, _across(level[rows], 9), rows.start) * planes.inside[::2, ::2][rows]
    yield Evidence("bar", _across(bars, 33) / taught["level_spread"], 2, 2, core.start, ones)


def _weights(scales: Floats, known: Floats, taught: Floats) -> Floats:
    """The usual size of each response over its geometric mean nearby, kept within the taught range."""
    usual, least, most = taught[:, :, None, None]
    stack = np.concatenate([(scales - usual) * known, known[None]]).reshape(-1, known.shape[1])
    rows = _across(stack, _SCALE_SQUARES).reshape(-1, *known.shape)
    sums = rows.copy()
    sums[:, 1:] += rows[:, :-1]
    sums[:, :-1] += rows[:, 1:]
    logs = sums[:-1] / (sums[-1] + f32(0.02))
    # A bar must not hide itself, so the weft goes by the calmest of the three bands.
    logs[-1] = cv2.erode(np.where(rows[-1] > 0, rows[-2] / (rows[-1] + f32(0.02)), most[-1]), np.ones((3, 1), np.uint8))
    return np.exp(-logs.clip(least, most))  # type: ignore[no-any-return]


def _highest(plane: Floats, reach: NDArray[np.uint8]) -> Floats:
    return cv2.dilate(np.abs(plane), reach)  # type: ignore[return-value]


def _across(plane: Floats, count: int) -> Floats:
    """The mean of so many values across the web, with zeros beyond the sides."""
    return cv2.filter2D(plane, -1, np.full((1, count), 1 / count, f32), borderType=cv2.BORDER_CONSTANT)  # type: ignore[return-value]


@kernel
def _mix(patch: Floats, grain: Floats, upright: Floats, oblique: Floats, limits: Floats, dot: Floats) -> Floats:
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


@kernel
def _own(responses: Floats, plane: Floats, peaks: Floats) -> Floats:
    """A filter also responds beside a fault. This keeps the strongest response where the plane has the same sign, and
    nearly half of the peak nearby.
    """
    out = np.zeros(plane.shape, f32)
    for index in range(len(responses)):
        for y in range(len(out)):
            line, given, here, peak = out[y], responses[index, y], plane[y], peaks[y]
            for x in range(len(line)):
                own = (here[x] if given[x] > 0 else -here[x]) >= f32(0.45) * peak[x]
                line[x] = stronger(line[x], given[x] * f32(own)) + UNMASKED
    return out


@kernel
def _bars(level: Floats, residue: Floats, first: int) -> Floats:
    """A wide bar becomes part of the normal level, so this compares that with itself before and after.

    It counts only where the material itself, the normal and the residue together, differs too.
    """
    out = np.empty_like(residue)
    for y in range(len(out)):
        row, line = 2 * (first + y), out[y]
        before, here, after = level[max(0, row - 11)], level[row], level[min(len(level) - 1, row + 12)]
        for x in range(len(line)):
            bar = weaker(here[2 * x] - before[2 * x], here[2 * x] - after[2 * x]) / here[2 * x]
            line[x] = weaker(bar, bar + residue[y, x])
    return out


class Gain(NamedTuple):
    """How one sign of a channel's evidence becomes a score."""

    factor: float
    steepness: float = 1.0
    """Scores under 1 fall away this many times as fast."""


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
