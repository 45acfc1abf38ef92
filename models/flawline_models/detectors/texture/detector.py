"""The texture detector as the line runs it."""

import cv2
import numpy as np

from flawline_models.core.detector import Verdict
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.detectors.texture.cells import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.evidence import all_evidence
from flawline_models.detectors.texture.network import TextureNetwork
from flawline_models.detectors.texture.outlines import outline
from flawline_models.detectors.texture.planes import CONTEXT_LINES
from flawline_models.detectors.texture.preprocessing import Preprocessor
from flawline_models.detectors.texture.scoring import Gain, score_maps
from flawline_models.detectors.texture.stored import TextureValues, check_shapes
from flawline_models.material.verdict import complete_verdict
from flawline_models.method import ModelData, Runtime

_SLIVER_LINES = 2 * BAND_LINES
_SLIVER_WEIGHT = np.float32(0.7)
"""In a sliver between two breaks the filters cannot cancel the weave, so only a plain fault counts."""
_FLECK_SMOOTHING = np.array((0.25, 0.5, 0.25), np.float32)
"""The fleck filter is the speck filter smoothed by this each way."""


class TextureDetector:
    context_lines = CONTEXT_LINES
    join_px = (40, 32)

    def __init__(self, data: ModelData, runtime: Runtime) -> None:
        values, self._taught = TextureValues(**data.values), data.arrays
        check_shapes(data.arrays)
        self._preprocessor, self._spreads = Preprocessor(values.material, values.limits), values.spreads
        self._network = TextureNetwork(data.graphs["network"], runtime.provider)
        self._sensitivity = runtime.sensitivity
        self._gains = {
            channel: [Gain(runtime.sensitivity * factor, steepness) for factor, steepness in gains]
            for channel, gains in values.gains.items()
        }
        padded = np.pad(self._taught["speck"][0], 1)
        self._fleck_filter = cv2.sepFilter2D(
            padded, -1, _FLECK_SMOOTHING, _FLECK_SMOOTHING, borderType=cv2.BORDER_CONSTANT
        )

    def judge(self, strip: Strip) -> Verdict:
        prepared = self._preprocessor.prepare(strip)
        maps = score_maps(prepared, all_evidence(prepared.planes, self._network, self._taught), self._gains)
        if len(strip.pixels) < _SLIVER_LINES:
            for scores in (maps.scores, maps.sharp, maps.specks, maps.broad, maps.long):
                scores *= _SLIVER_WEIGHT
        findings = outline(strip, prepared.planes, maps, self._fleck_filter, self._spreads)  # type: ignore[arg-type]
        scores = np.where(prepared.judged, maps.scores[BAND_CELLS:-BAND_CELLS], np.float32(np.nan))
        scores = scores[: -(-strip.lines // CELL_PX), : -(-strip.pixels.shape[1] // CELL_PX)]
        return complete_verdict(findings, scores, CELL_PX, prepared.mask, strip, self._sensitivity)
