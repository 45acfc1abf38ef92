"""Finding defects in a strip. The trunk runs once over it, where overlapping patches would repeat its work."""

from typing import Any

import numpy as np

from flawline_models.classifiers.cnn.inputs import inputs
from flawline_models.classifiers.cnn.network import BLOCK_PX, CELL_PX, HALO_PX, class_logits
from flawline_models.classifiers.contrast import REACH_PX, TINT_PX
from flawline_models.core.arrays import Floats
from flawline_models.core.detector import Verdict
from flawline_models.core.findings import findings_from_map
from flawline_models.core.onnx_session import open_session
from flawline_models.core.strips import Pixels, Strip
from flawline_models.material.description import Material
from flawline_models.material.mask import CONTEXT_LINES, find_mask
from flawline_models.material.verdict import complete_verdict
from flawline_models.method import ModelData, Runtime

TILE_PX = 2048

_MARGIN_PX = HALO_PX + REACH_PX
_FLOOR = 0.75
"""A cell that scores this much extends a defect that it touches."""


class CnnDetector:
    """A cell's score is its log odds of a defect: 0 where they are usual for good material, and 1 at the threshold."""

    context_lines = max(CONTEXT_LINES, _MARGIN_PX)
    join_px = (24, 24)

    def __init__(self, data: ModelData, runtime: Runtime) -> None:
        self._session = open_session(data.graphs["detector"], runtime.provider)
        self._material, self._by_patch = Material(**data.values["material"]), data.values["form"] == "paper"
        self._usual, threshold = data.values["usual"], data.values["threshold"]
        self._sensitivity = runtime.sensitivity
        self._gain = runtime.sensitivity / (threshold - self._usual)

    def judge(self, strip: Strip) -> Verdict:
        mask = find_mask(self._material, strip.with_context(CONTEXT_LINES))
        judged, strip = mask.judged(CELL_PX, strip), strip.with_context(_MARGIN_PX)
        scores, tile = np.zeros(judged.shape, np.float32), TILE_PX // CELL_PX
        for left in np.unique(np.flatnonzero(judged.any(0)) // tile) * tile:
            own, x = scores[:, left : left + tile], left * CELL_PX
            before = min(x, _MARGIN_PX)
            logits = self._logits(strip.pixels[:, x - before : x + TILE_PX + _MARGIN_PX], strip, before)
            own[:] = (logits[: len(own), : own.shape[1]] - self._usual) * self._gain
        scores[~judged] = np.nan
        findings = findings_from_map(scores, CELL_PX, strip, _FLOOR)
        return complete_verdict(findings, scores, CELL_PX, mask, strip, self._sensitivity)

    def _logits(self, pixels: Pixels, strip: Strip, left: int) -> Any:
        """For the cells from the strip's first line and the column `left` on."""
        below, right = -len(pixels) % BLOCK_PX, -pixels.shape[1] % BLOCK_PX
        if below or right:
            pixels = np.pad(pixels, ((0, below), (0, right), (0, 0))[: pixels.ndim], "symmetric")
        y, x, lines = min(strip.above, HALO_PX), min(left, HALO_PX), strip.lines + -strip.lines % BLOCK_PX

        def needed(planes: Floats, step: int) -> Floats:
            rows = slice((strip.above - y) // step, (strip.above + lines + HALO_PX) // step)
            return planes[None, :, rows, (left - x) // step : (left + TILE_PX + HALO_PX) // step]

        detail, tone = inputs(pixels)
        ((planes,),) = self._session.run(None, {"detail": needed(detail, 1), "tone": needed(tone, TINT_PX)})
        planes = planes[:, y // CELL_PX :, x // CELL_PX :]
        if not self._by_patch:
            return planes[0]
        logits = class_logits(planes.transpose(1, 2, 0), 1)
        return logits[..., 1:].max(2) - logits[..., 0]
