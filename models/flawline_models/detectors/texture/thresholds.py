"""Setting each channel's thresholds by its rules, and turning them into gains."""

from collections.abc import Iterable

import numpy as np

from flawline_models.calibration.nested_peaks import NestedPeaks
from flawline_models.core.arrays import Flags, Floats
from flawline_models.detectors.texture.cells import CELL_PX
from flawline_models.detectors.texture.channels import CHANNELS
from flawline_models.detectors.texture.evidence import Evidence
from flawline_models.detectors.texture.preprocessing import PreparedStrip
from flawline_models.detectors.texture.scoring import Gain, raise_scores
from flawline_models.method import Scale

POSITIVE, NEGATIVE = 0, 1
SignedChannel = tuple[str, int]

_USUAL_SCORE = 0.35
"""The peak of a usual square scores no more than this in any channel, so that no channel's noise fills the map."""
_LEAST_GAP = 0.1
"""The usual peak is taken to lie at least this share below the threshold, which bounds the steepness."""
_BESIDE_DARK_SHARE = 0.8
"""Beside a wide dark fault the baseline is too low, so the light threshold is at least this share of the dark one."""


class ChannelCalibration:
    """Collects the evidence on good material."""

    def __init__(self) -> None:
        self._peaks = NestedPeaks[SignedChannel](CELL_PX)

    def add(self, strip: PreparedStrip, evidence: Iterable[Evidence], held_out: Flags) -> None:
        """`held_out` flags the columns of cells that neither the filters nor the network learnt from."""
        maps: dict[SignedChannel, Floats] = {}
        for each in evidence:
            for sign in (POSITIVE, NEGATIVE) if CHANNELS[each.channel].negative else (POSITIVE,):
                scores = maps.setdefault((each.channel, sign), np.zeros(strip.judged.shape, np.float32))
                raise_scores(scores, strip.planes.core.start, each, Gain(sign == POSITIVE), Gain(sign == NEGATIVE))
        self._peaks.add(maps, strip.judged, held_out)

    def finish(self, budget: float, scale: Scale) -> tuple[dict[str, tuple[Gain, Gain]], list[str]]:
        """Each channel's gains for its positive and its negative evidence, and the report."""
        thresholds = self._thresholds(budget, scale)
        gains = {key: self._gain(key, threshold) for key, threshold in thresholds.items()}
        paired = {name: (gains[name, POSITIVE], gains.get((name, NEGATIVE), Gain(0.0))) for name, _ in gains}
        return paired, self._peaks.report(thresholds, budget, scale)

    def _thresholds(self, budget: float, scale: Scale) -> dict[SignedChannel, float]:
        found = {}
        for name in dict.fromkeys(name for name, _ in self._peaks.keys):
            channel = CHANNELS[name]
            for sign, rule in ((POSITIVE, channel.positive), (NEGATIVE, channel.negative)):
                if rule:
                    fitted = self._peaks.threshold((name, sign), budget, rule.budget_share, scale, rule.tail)
                    found[name, sign] = max(channel.least_threshold, fitted)
            if channel.shifts_baseline:
                found[name, POSITIVE] = max(found[name, POSITIVE], _BESIDE_DARK_SHARE * found[name, NEGATIVE])
        # The filters have too few weights to overfit their samples, but the network may.
        found["pattern", POSITIVE] += self._peaks.held_out_excess(("pattern", POSITIVE))
        return found

    def _gain(self, key: SignedChannel, threshold: float) -> Gain:
        usual = self._peaks.median(key) / threshold
        return Gain(1 / threshold, max(1.0, (1 - _USUAL_SCORE) / max(1 - usual, _LEAST_GAP)))
