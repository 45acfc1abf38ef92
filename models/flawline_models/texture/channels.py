"""The evidence for each kind of fault, in deviations of good material. Each channel gets thresholds of its own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32

from flawline_models.blocks import Floats
from flawline_models.texture.filters import BANKS
from flawline_models.texture.kernels import UNMASKED, correlate, kernel, pair_peaks, square_means, stronger, weaker
from flawline_models.texture.lines import Fan, fan, strongest_lines
from flawline_models.texture.normal import BAND_CELLS, CELL_PX
from flawline_models.texture.planes import Planes
from flawline_models.texture.specks import speck_responses

SHARP = ("speck", "fleck", "dot", "patch", "colour")
"""These channels place a fault exactly, and hold for one band around the judged ones."""
BROAD = ("stain", "cloud", "smear", "bar", "colour")
SCALED = ("speck", "fleck", "dot", "patch", "grain", "crease", "stain", "weft")
"""These are divided by their own size nearby, since speed, focus and grain vary."""

_CLIP = 2.5
"""Lines sum values clipped here, so that a speck cannot pass for a line."""
_SCALE_GROUPS = 17
_RINGING = {name: np.ones((side, side), np.uint8) for name, side in (("speck", 3), ("fleck", 3), ("dot", 5))}
_STAIN_ROOM = 1.3
"""Stains go by their plain contrast, unless the material around them is this many times as restless as usual."""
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
    Sweep("warp", "dot", 4, "dot", fan(True, -0.05, 0.05, 3)),
    Sweep("streak", "patch", 8, "patch", fan(True, -1.2, 1.2, 17)),
    Sweep("streak", "patch", 8, "patch", fan(False, -0.75, 0.75, 13)),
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
    known: Floats
    """1 for each square of a band's side that lies wholly inside, else 0."""

    def sweep(self, sweep: Sweep, gains: Floats) -> Floats:
        """One value per cell at right angles to the lines, and per band's side along them."""
        (along, slopes, segments), steps = sweep.lines, CELL_PX // sweep.step_px
        source = self.sources[sweep.source] if along else cv2.transpose(self.sources[sweep.source])
        best = strongest_lines(source, BAND_CELLS * steps, segments, np.array(slopes), gains)
        best = pair_peaks(best, 1, steps) if steps > 1 else best
        return best if along else cv2.transpose(best)  # type: ignore[no-any-return]

    def scales(self, weft: Floats) -> Floats:
        """For each of SCALED, its log size in each square. `weft` is that channel's sweep."""
        # Picks vary together right across the web, so nothing but its own size tells how restless that channel is.
        across = np.abs(weft).reshape(-1, BAND_CELLS, weft.shape[1]).mean(1)
        return np.log(np.stack([*(square_means(self.sizes[name]) for name in SCALED[:-1]), across]) + f32(1e-4))  # type: ignore[no-any-return]


def respond(planes: Planes, filters: Mapping[str, Floats]) -> Responses:
    bands = len(planes.inside) // BAND_CELLS
    first, last = max(0, planes.core.start - 2), min(bands, planes.core.stop + 2)
    rows = slice(first * BAND_CELLS, last * BAND_CELLS)

    def filtered(name: str) -> Floats:
        plane = planes.named[BANKS[name].plane]
        return correlate(plane, filters[name], first * len(plane) // bands, last * len(plane) // bands)[0]  # type: ignore[no-any-return]

    speck, fleck, speck_size, fleck_size = speck_responses(planes.detail, filters["speck"][0], rows.start, rows.stop)
    dot, patch, grain = filtered("dot"), filtered("patch"), filtered("grain")
    cells = {"speck": speck, "fleck": fleck, "dot": pair_peaks(dot, 2, 2), "patch": patch, "grain": grain}
    if planes.tints:
        cells["colour"] = np.sqrt(filtered("red") ** 2 + filtered("blue") ** 2)
    mixed = _mix(patch, grain, filtered("upright"), filtered("oblique"))
    sizes = cells | {
        "speck": speck_size,
        "fleck": fleck_size,
        "crease": mixed[0],
        "stain": patch * planes.contrast[rows],
    }
    sources = dict(zip(("patch", "along", "across", "rising", "falling"), mixed[1:], strict=True))
    sources["dot"] = dot.clip(-_CLIP, _CLIP, out=dot)
    return Responses(first, cells, sizes, sources, (square_means(planes.inside[rows].astype(f32)) > 0.99).astype(f32))


def gather(planes: Planes, responses: Responses, taught: Mapping[str, Floats]) -> Iterator[Evidence]:
    """`taught` holds the filters, the gain of each sweep's slopes, and the usual, least and most of each scale."""
    sweeps = [responses.sweep(sweep, taught[f"sweep{index}"]) for index, sweep in enumerate(SWEEPS)]
    weights = dict(zip(SCALED, _weights(responses.scales(sweeps[0]), responses.known, taught["scales"]), strict=True))
    first, ones = responses.first_band, np.ones_like(responses.known)
    for name, values in responses.cells.items():
        if name in _RINGING:
            values = _own(values[None], values, cv2.dilate(np.abs(values), _RINGING[name]))
        yield Evidence(name, values, BAND_CELLS, 1, first, weights.get(name, ones))
    for sweep, best in zip(SWEEPS, sweeps, strict=True):
        band_rows, column_cells = (1, 1) if sweep.lines.along else (BAND_CELLS, BAND_CELLS)
        yield Evidence(sweep.channel, best, band_rows, column_cells, first, weights[sweep.scale])
    level, core = planes.named["level16"], planes.core
    rows, skip = slice(2 * core.start, 2 * core.stop), core.start - first
    peaks = cv2.dilate(np.abs(level), _STAIN_REACH)[rows]
    for name in ("stain", "cloud", "smear"):
        values = _own(correlate(level, taught[name], rows.start, rows.stop), level[rows], peaks)
        yield Evidence(name, values, 2, 2, core.start, np.minimum(_STAIN_ROOM * weights["stain"][skip:], 1))
    residue = cv2.sepFilter2D(level[rows], -1, np.full(9, 1 / 9, f32), np.ones(1, f32))
    yield Evidence("bar", _bars(planes.level, residue, rows.start) / taught["level_spread"], 2, 2, core.start, ones)


def _weights(scales: Floats, known: Floats, taught: Floats) -> Floats:
    """The usual size of each response over its geometric mean nearby, kept within the taught range."""
    usual, least, most = taught[:, :, None, None]
    stack = np.zeros((len(scales) + 1, len(known) + 1, known.shape[1]), f32)
    stack[:-1, :-1], stack[-1, :-1] = (scales - usual) * known, known
    across, along = np.ones(_SCALE_GROUPS, f32), np.ones(3, f32)
    sums = cv2.sepFilter2D(stack.reshape(-1, known.shape[1]), -1, across, along, borderType=cv2.BORDER_CONSTANT)
    sums = sums.reshape(stack.shape)[:, :-1]
    return np.exp(-(sums[:-1] / (sums[-1] + f32(0.5))).clip(least, most))  # type: ignore[no-any-return]


@kernel
def _mix(patch: Floats, grain: Floats, upright: Floats, oblique: Floats) -> Floats:
    """A crease, cut or scratch is darker and rougher than its surroundings, with a grain that runs its own way.

    Gives that roughness, the clipped shade, and the roughness with the grain along, across, rising and falling.
    """
    out, limit = np.empty((6, len(patch), patch.shape[1]), f32), f32(_CLIP)
    for y in range(len(patch)):
        rough, shade = out[0, y], out[1, y]
        for x in range(len(rough)):
            shade[x] = min(max(patch[y, x], -limit), limit)
            rough[x] = min(max(grain[y, x], -limit), limit) - shade[x]
        for pair in range(2):
            source, plus, minus = oblique[y] if pair else upright[y], out[2 + 2 * pair, y], out[3 + 2 * pair, y]
            for x in range(len(rough)):
                way = min(max(source[x], -limit), limit)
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


def raise_scores(scores: Floats, first_band: int, evidence: Evidence, gains: tuple[float, float]) -> None:
    """Raise a map of cells to the evidence times the gain for its sign: the first for positive values."""
    _, values, band_rows, column_cells, first, weights = evidence
    _raise(scores, values, weights, first_band - first, band_rows, column_cells, f32(gains[0]), f32(-gains[1]))


@kernel
def _raise(
    scores: Floats, values: Floats, weights: Floats, skip: int, band_rows: int, column_cells: int, up: f32, down: f32
) -> None:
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
            out[x] = max(out[x], max(source[x] * up, source[x] * down) * factors[x]) + UNMASKED
