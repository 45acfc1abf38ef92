"""Judging strips."""

import numpy as np

from flawline_models.detector import Judgement
from flawline_models.findings import findings_from_map
from flawline_models.material import CONTEXT_LINES, Material
from flawline_models.method import Parts, Runtime
from flawline_models.strips import Strip
from flawline_models.texture.detail import Normal
from flawline_models.texture.network import CELL_PX
from flawline_models.texture.scanner import Scanner


class TextureDetector:
    context_lines = CONTEXT_LINES
    join_px = (24, 24)

    def __init__(self, parts: Parts, runtime: Runtime) -> None:
        self._material = Material(**parts.values["material"])
        self._values, self._sensitivity = parts.values, runtime.sensitivity
        self._scanner = Scanner(parts.graphs["network"], runtime.provider)

    def judge(self, strip: Strip) -> Judgement:
        strip = strip.with_context(CONTEXT_LINES)
        survey = self._material.survey(strip)
        normal = Normal.of(survey, strip.pixels.shape[:2], self._values["contrast_range"])
        judged = survey.judged(CELL_PX, strip)
        logits = self._scanner.logits(normal)[: judged.shape[0], : judged.shape[1]]
        usual, threshold = self._values["usual"], self._values["threshold"]
        scores = np.where(judged, (logits - usual) * (self._sensitivity / (threshold - usual)), np.float32(np.nan))
        return Judgement(findings_from_map(scores, CELL_PX, strip, 0.8), scores, CELL_PX, survey.sight, survey.spans)
