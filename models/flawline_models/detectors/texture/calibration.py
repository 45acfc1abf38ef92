"""Thresholds that keep a false-alarm budget, from the tail of each channel on good material."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.calibration.tails import Tail, exceedance_threshold
from flawline_models.detectors.texture.channels import BROAD, SHARP, Evidence, Gain, raise_scores
from flawline_models.detectors.texture.normal import CELL_PX
from flawline_models.detectors.texture.viewing import View
from flawline_models.material.blocks import Floats
from flawline_models.material.mask import Flags
from flawline_models.method import Scale

ONE_SIDED = ("pattern", "colour", "crease")
Side = tuple[str, int]
"""A channel, with 0 for its positive evidence and 1 for its negative."""

_SQUARE_CELLS = 8
_TILE_SQUARES = 4
_USUAL_SCORE = 0.35
_ENOUGH_PIXELS = 6e6
_LEAST = {"bar": 1.8, "stain": 4.0, "cloud": 4.0, "smear": 4.0, "colour": 4.0}
"""No threshold is lower, however flawless the material."""
_SHARES = {("speck", 1): 0.12, ("fleck", 1): 0.12, ("crease", 0): 0.06, ("pattern", 0): 0.04}
_OTHER_SHARE = 0.01
"""Of the budget. Dark specks are the commonest faults and the nearest to noise. Two fifths are kept in reserve."""
_MARKS = (2.0, 1.0, 0.3)
_TAILS = {
    **{(channel, 1): Tail(_MARKS) for channel in (*SHARP, "grain")},
    # Dust and lint are light, and where a lesson shows them they are to be expected.
    **{(channel, 0): Tail(_MARKS, 8.0) for channel in (*SHARP, "grain")},
    ("colour", 0): Tail(_MARKS),
    ("pattern", 0): Tail((1.0,), 1.75),
    **{("bar", sign): Tail((2.0, 1.0)) for sign in (0, 1)},
}


@dataclass
class Peaks:
    """Good material, summed up as the peaks of each side of each channel."""

    squares: dict[Side, list[Floats]] = field(default_factory=dict)
    """In each square of 64 px."""
    tiles: dict[Side, list[Floats]] = field(default_factory=dict)
    """In each tile of 256 px, which a defect seldom outgrows."""
    homes: list[NDArray[np.int64]] = field(default_factory=list)
    """The tile of each square."""
    unseen: list[Flags] = field(default_factory=list)
    """The squares that no fit has seen."""
    pixels: int = 0

    def add(self, view: View, evidence: Iterable[Evidence], unseen: Flags) -> None:
        """`unseen` has a flag for each column of cells."""
        maps: dict[Side, Floats] = {}
        for each in evidence:
            for sign in range(1 if each.channel in ONE_SIDED else 2):
                scores = maps.setdefault((each.channel, sign), np.zeros(view.judged.shape, np.float32))
                raise_scores(scores, view.planes.core.start, each, Gain(1 - sign), Gain(sign))
        full = _grouped(view.judged.astype(np.float32), _SQUARE_CELLS, np.add) > 0.3 * _SQUARE_CELLS**2
        tiles = _grouped(full, _TILE_SQUARES, np.maximum)
        for side, scores in maps.items():
            peaks = _grouped(scores * view.judged, _SQUARE_CELLS, np.maximum)
            self.squares.setdefault(side, []).append(peaks[full])
            self.tiles.setdefault(side, []).append(_grouped(peaks * full, _TILE_SQUARES, np.maximum)[tiles])
        numbers = sum(map(len, self.tiles["pattern", 0][:-1])) + tiles.cumsum().reshape(tiles.shape) - 1
        self.homes.append(numbers.repeat(_TILE_SQUARES, 0).repeat(_TILE_SQUARES, 1)[: len(full), : full.shape[1]][full])
        self.unseen.append(np.broadcast_to(unseen[::_SQUARE_CELLS], full.shape)[full])
        self.pixels += int(view.judged.sum()) * CELL_PX**2

    def area_m2(self, scale: Scale) -> float:
        return self.pixels * scale.mm_per_px * scale.mm_per_line / 1e6

    def thresholds(self, budget: float, scale: Scale) -> dict[Side, float]:
        """`budget` is in false alarms per 100 m²."""
        homes, found = np.concatenate(self.homes), {}
        for side, squares in self.squares.items():
            alarms = budget * self.area_m2(scale) / 100 * _SHARES.get(side, _OTHER_SHARE)
            peaks = np.concatenate(squares), homes, np.concatenate(self.tiles[side])
            # No tail is taken to be lighter than that of smooth noise.
            fits = (exceedance_threshold(*peaks, alarms, tail) for tail in {_TAILS.get(side, Tail()), Tail()})
            found[side] = max(_LEAST.get(side[0], 1.0), *fits)
        # The filters have too few weights to learn their samples by heart. The network may have.
        pattern, unseen = np.concatenate(self.squares["pattern", 0]), np.concatenate(self.unseen)
        if unseen.any() and not unseen.all():
            found["pattern", 0] += max(0.0, float(np.median(pattern[unseen]) - np.median(pattern[~unseen])))
        # Beside a dark stain the normal is too low, so the material there seems light.
        for channel in BROAD:
            if (channel, 1) in found:
                found[channel, 0] = max(found[channel, 0], 0.8 * found[channel, 1])
        return found

    def gains(self, thresholds: dict[Side, float]) -> dict[str, tuple[Gain, Gain]]:
        """A threshold scores 1, and the peak of a usual square no more than the same in every channel."""

        def gain(side: Side) -> Gain:
            if side not in thresholds:
                return Gain(0.0)
            usual = float(np.median(np.concatenate(self.squares[side]))) / thresholds[side]
            return Gain(1 / thresholds[side], max(1.0, (1 - _USUAL_SCORE) / max(1 - usual, 0.1)))

        return {channel: (gain((channel, 0)), gain((channel, 1))) for channel, _ in thresholds}

    def report(self, thresholds: dict[Side, float], budget: float, scale: Scale) -> list[str]:
        """What rate to expect, and whether there was enough material."""
        area, unseen = self.area_m2(scale), np.concatenate(self.unseen).mean()
        count = sum(map(len, self.tiles["pattern", 0]))
        over = [np.concatenate(peaks) >= thresholds[side] for side, peaks in self.tiles.items()]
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


def _grouped(cells: NDArray[Any], side: int, combine: np.ufunc) -> NDArray[Any]:
    padded = np.pad(cells, [(0, -size % side) for size in cells.shape])
    rows = combine.reduce(padded.reshape(-1, side, padded.shape[1]), 1)
    return combine.reduce(np.ascontiguousarray(rows.T).reshape(-1, side, len(rows)), 1).T  # type: ignore[no-any-return]
