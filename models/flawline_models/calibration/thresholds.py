"""From the peaks of score maps on held-out good material to thresholds that keep a false-alarm budget."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawline_models.errors import InputError
from flawline_models.method import Scale

TILE_PX = 128
"""Good material is summed up as the peak of each square of this side."""

_MIN_TILES = 4
_ENOUGH_TILES = 200
_MARGIN = 1.3


@dataclass(frozen=True)
class Peaks:
    values: NDArray[np.float32]
    """One row per tile and one column per channel, above the channel's usual value."""
    pixels: int
    """How much material was judged."""

    def __post_init__(self) -> None:
        if (tiles := len(self.values)) < _MIN_TILES:
            raise InputError(
                f"These pictures hold too little material to set a threshold: {tiles} squares of {TILE_PX} px, "
                f"and {_MIN_TILES} are needed. Give more or larger pictures of good material."
            )

    def thresholds(
        self, false_alarms_per_100_m2: float, scale: Scale, least_spread: float = 0.1
    ) -> NDArray[np.float32]:
        """For each channel, the peak that good material is expected to pass within its share of the budget.

        A lesson is far smaller than the area per false alarm, so the tail is extrapolated. The square of the peak of
        a smooth random field follows Gumbel's law, which is fitted by quartiles so that a few defects cannot move it.
        Real material has rarer and stronger specks besides: the threshold also clears all but a few of the peaks,
        which may be defects that nobody noticed: 1 in 10 tiles, 3 in 100, 33 in 10,000.
        """
        tiles, channels = self.values.shape
        squares = np.maximum(self.values, 0) ** 2
        low, middle, high = np.quantile(squares, (0.25, 0.5, 0.75), axis=0)
        # Few tiles can look more alike than they are: a normal field's spread is at least a tenth of its median.
        spread = np.maximum((high - low) / np.log(np.log(0.25) / np.log(0.75)), least_spread * middle)
        tiles_per_alarm = channels * 100 / false_alarms_per_100_m2 / (self.area_m2(scale) / tiles)
        tail = np.sqrt(middle + spread * np.log(max(1.0, tiles_per_alarm * np.log(2))))
        unnoticed = min(tiles // 2, int(max(np.sqrt(tiles) / 3, tiles * channels / tiles_per_alarm)))
        limits = np.maximum(tail, _MARGIN * np.sort(self.values, 0)[-1 - unnoticed])
        # A channel that never stirred, such as colour on grey pictures, has nothing to go by.
        return np.where(limits > 0, limits, np.inf).astype(np.float32)

    def area_m2(self, scale: Scale) -> float:
        return self.pixels * scale.mm_per_px * scale.mm_per_line / 1e6

    def report(self, thresholds: NDArray[np.float32], budget: float | None, scale: Scale) -> list[str]:
        """What rate to expect, and whether there was enough material. `budget` is None if it set no threshold."""
        area, alarms = self.area_m2(scale), int((self.values >= thresholds).any(1).sum())
        aim = f"for {budget:g} false alarms per 100 m²" if budget else "by the paper's rule"
        sentences = [f"The threshold was set {aim}, on {area:.3g} m² of held-out good material."]
        if alarms:
            sentences.append(
                f"That material raised {alarms} {'alarm' if alarms == 1 else 'alarms'}. Look at it with `flawline "
                f"inspect --overlays`: unless it holds defects, expect about {100 * alarms / area:,.0f} per 100 m²."
            )
        elif budget and area < 100 / budget:
            sentences.append("That material raised no alarm. The rate is an extrapolation, so watch the first roll.")
        if len(self.values) < _ENOUGH_TILES:
            wanted = area * _ENOUGH_TILES / len(self.values)
            sentences.append(f"This is little material. Give {wanted:.2g} m² or more for a sound threshold.")
        return sentences
