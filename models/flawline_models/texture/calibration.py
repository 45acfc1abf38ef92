"""Thresholds that keep a false-alarm budget, from the tail of each channel on good material."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.blocks import Floats
from flawline_models.material import Flags
from flawline_models.method import Scale
from flawline_models.texture.channels import BROAD, Evidence, raise_scores
from flawline_models.texture.normal import CELL_PX
from flawline_models.texture.viewing import View

ONE_SIDED = ("pattern", "colour", "crease")
Side = tuple[str, int]
"""A channel, with 0 for its positive evidence and 1 for its negative."""

_SQUARE_CELLS = 8
_TILE_SQUARES = 4
_ENOUGH_PIXELS = 6e6
_LEAST = {"bar": 4.0, "stain": 4.0, "cloud": 4.0, "smear": 4.0, "colour": 4.0}
"""No threshold is lower, however flawless the material."""
POWERS = (2.0, 1.0)
PEN = 3.0
TOP = 3.0
DD = 3.0
CAP = 2.5


@dataclass
class Peaks:
    """Good material, summed up as the peaks of each side of each channel."""

    squares: dict[Side, list[Floats]] = field(default_factory=dict)
    """In each square of 64 px."""
    tiles: dict[Side, list[Floats]] = field(default_factory=dict)
    """In each tile of 256 px, which a defect seldom outgrows."""
    unseen: list[Flags] = field(default_factory=list)
    """The squares that no fit has seen."""
    pixels: int = 0

    def add(self, view: View, evidence: Iterable[Evidence], unseen: Flags) -> None:
        """`unseen` has a flag for each column of cells."""
        maps: dict[Side, Floats] = {}
        for each in evidence:
            for sign in range(1 if each.channel in ONE_SIDED else 2):
                scores = maps.setdefault((each.channel, sign), np.zeros(view.judged.shape, np.float32))
                raise_scores(scores, view.planes.core.start, each, (1.0 - sign, float(sign)))
        full = _grouped(view.judged.astype(np.float32), _SQUARE_CELLS, np.add) > 0.3 * _SQUARE_CELLS**2
        tiles = _grouped(full, _TILE_SQUARES, np.maximum)
        for side, scores in maps.items():
            peaks = _grouped(scores * view.judged, _SQUARE_CELLS, np.maximum)
            self.squares.setdefault(side, []).append(peaks[full])
            self.tiles.setdefault(side, []).append(_grouped(peaks * full, _TILE_SQUARES, np.maximum)[tiles])
        self.unseen.append(np.broadcast_to(unseen[::_SQUARE_CELLS], full.shape)[full])
        self.pixels += int(view.judged.sum()) * CELL_PX**2

    def area_m2(self, scale: Scale) -> float:
        return self.pixels * scale.mm_per_px * scale.mm_per_line / 1e6

    def thresholds(self, budget: float, scale: Scale) -> dict[str, tuple[float, float]]:
        """The budget, in false alarms per 100 m², is shared equally between the sides."""
        alarms = budget * self.area_m2(scale) / 100 / len(self.squares)
        found = {
            side: max(
                _LEAST.get(side[0], 1.0),
                tail_threshold(np.concatenate(squares), np.concatenate(self.tiles[side]), alarms),
            )
            for side, squares in self.squares.items()
        }
        # The filters have too few weights to learn their samples by heart. The network may have.
        pattern, unseen = np.concatenate(self.squares["pattern", 0]), np.concatenate(self.unseen)
        if unseen.any() and not unseen.all():
            found["pattern", 0] += max(0.0, float(np.median(pattern[unseen]) - np.median(pattern[~unseen])))
        # Beside a dark stain the normal is too low, so the material there seems light.
        for channel in BROAD:
            if (channel, 1) in found:
                found[channel, 0] = max(found[channel, 0], 0.8 * found[channel, 1])
        return {channel: (found[channel, 0], found.get((channel, 1), 0.0)) for channel, _ in found}

    def report(self, thresholds: dict[str, tuple[float, float]], budget: float, scale: Scale) -> list[str]:
        """What rate to expect, and whether there was enough material."""
        area, unseen = self.area_m2(scale), np.concatenate(self.unseen).mean()
        count = sum(map(len, self.tiles["pattern", 0]))
        over = [np.concatenate(peaks) >= thresholds[name][sign] for (name, sign), peaks in self.tiles.items()]
        alarms = int(np.any([each for each in over if len(each) == count], 0).sum())
        sentences = [
            f"The threshold was set for {budget:g} false alarms per 100 m², on {area:.3g} m² of good material, "
            f"{unseen:.0%} of it left out of the learning."
        ]
        if alarms:
            sentences.append(
                f"That material raised an alarm in {alarms} {'place' if alarms == 1 else 'places'}, taken for defects "
                f"that nobody noticed. Look with `flawline inspect --overlays`: if such marks are acceptable, expect "
                f"about {100 * alarms / area:,.0f} per 100 m², or set a minimum defect size or a lower sensitivity."
            )
        else:
            caveat = " The rate is an extrapolation, so watch the first roll." if area < 100 / budget else ""
            sentences.append(f"That material raised no alarm.{caveat}")
        if self.pixels < _ENOUGH_PIXELS:
            wanted = area * _ENOUGH_PIXELS / self.pixels
            return [*sentences, f"This is little material. Teach from {wanted:.2g} m² or more for a sound threshold."]
        return [*sentences, "This is enough material for a sound threshold."]


def tail_threshold(squares: Floats, tiles: Floats, alarms: float) -> float:
    """The value that so many of the squares' peaks are expected to pass, which may be far less than one.

    The excess of a power of the highest peaks is taken to be exponential. That power is 2 for the peaks of smooth
    noise, and 1 where the material shows a heavier tail. The few highest tiles may hold defects, so they count only
    as being high. Nor may the threshold be far above them: a plain fault is to be found even on marked material.
    """
    peaks = np.sort(squares.astype(np.float64).clip(1e-3))[::-1]
    cap = max(1e-3, np.sort(tiles)[::-1][min(int(1 + np.sqrt(len(tiles)) / DD), len(tiles) // 3)])
    capped = int((peaks > cap).sum())
    count = max(min(capped + max(12, int(TOP * np.sqrt(len(peaks)))), len(peaks) // 2), capped + 1)
    count = min(count, len(peaks) - 1)
    if alarms >= count:
        return float(peaks[min(int(alarms), len(peaks) - 1)])
    fits = []
    for power in POWERS:
        spread = (np.minimum(peaks[:count], cap) ** power - peaks[count] ** power).sum() / max(1, count - capped) + 1e-6
        likelihood = (np.log(power / spread) + (power - 1) * np.log(peaks[capped:count])).sum() + PEN * (power == 2)
        fits.append((likelihood, max(1e-6, peaks[count] ** power + spread * np.log(count / alarms)) ** (1 / power)))
    return float(min(max(fits)[1], CAP * cap))


def _grouped(cells: NDArray[Any], side: int, combine: np.ufunc) -> NDArray[Any]:
    padded = np.pad(cells, [(0, -size % side) for size in cells.shape])
    rows = combine.reduce(padded.reshape(-1, side, padded.shape[1]), 1)
    return combine.reduce(np.ascontiguousarray(rows.T).reshape(-1, side, len(rows)), 1).T  # type: ignore[no-any-return]
