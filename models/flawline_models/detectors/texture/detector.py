"""Judging strips."""

from collections.abc import Mapping

import cv2
import numpy as np
from pydantic import BaseModel

from flawline_models.core.arrays import Floats
from flawline_models.core.detector import Verdict
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.detectors.texture.channels import BROAD, LONG, SHARP, SWEEPS, Gain, raise_scores
from flawline_models.detectors.texture.filters import BANKS
from flawline_models.detectors.texture.network import TextureNetwork
from flawline_models.detectors.texture.normal import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.outlines import Clues, outline
from flawline_models.detectors.texture.planes import CONTEXT_LINES, Limits
from flawline_models.detectors.texture.viewing import View, Viewer, weigh
from flawline_models.material.mask import Material
from flawline_models.method import ModelData, Runtime

_SPECKS = ("speck", "fleck")


class Article(BaseModel):
    """A model's values. Its arrays are what `channels.gather` takes."""

    material: Material
    limits: Limits
    spreads: tuple[float, float]
    """The deviations of the planes shade4 and shade8."""
    gains: dict[str, tuple[Gain, Gain]]
    """For the positive and the negative evidence of each channel."""


class TextureDetector:
    context_lines = CONTEXT_LINES
    join_px = (40, 32)

    def __init__(self, data: ModelData, runtime: Runtime) -> None:
        article, self._taught = Article(**data.values), data.arrays
        _check_shapes(data.arrays)
        self._viewer, self._spreads = Viewer(article.material, article.limits), article.spreads
        self._network = TextureNetwork(data.graphs["network"], runtime.provider)
        self._gains = {
            channel: [Gain(runtime.sensitivity * factor, steepness) for factor, steepness in gains]
            for channel, gains in article.gains.items()
        }
        smooth = np.array((0.25, 0.5, 0.25), np.float32)
        padded = np.pad(self._taught["speck"][0], 1)
        self._fleck_filter = cv2.sepFilter2D(padded, -1, smooth, smooth, borderType=cv2.BORDER_CONSTANT)

    def judge(self, strip: Strip) -> Verdict:
        view = self._viewer.view(strip)
        clues = self._clues(view)
        if len(strip.pixels) < 2 * BAND_LINES:
            # In a sliver between two breaks the filters cannot cancel the weave, so only a plain fault counts.
            for scores in clues[:-1]:
                scores *= np.float32(0.7)
        findings = outline(strip, view.planes, clues, self._fleck_filter, self._spreads)  # type: ignore[arg-type]
        scores = np.where(view.judged, clues.scores[BAND_CELLS:-BAND_CELLS], np.float32(np.nan))
        scores = scores[: -(-strip.lines // CELL_PX), : -(-strip.pixels.shape[1] // CELL_PX)]
        return Verdict(findings, scores, CELL_PX, view.mask.band_status, view.mask.spans)

    def _clues(self, view: View) -> Clues:
        planes, core = view.planes, view.planes.core
        clues = Clues(*np.zeros((6, len(view.judged) + 2 * BAND_CELLS, view.judged.shape[1]), np.float32))
        if not view.judged.any():
            return clues
        first, last = planes.around(1).start, planes.around(1).stop
        inner = slice(BAND_CELLS, -BAND_CELLS)
        wider = slice((first - core.start + 1) * BAND_CELLS, (last - core.start + 1) * BAND_CELLS)
        for evidence in weigh(planes, self._network, self._taught):
            channel, gains = evidence.channel, self._gains[evidence.channel]
            if channel in SHARP:
                raise_scores((clues.specks if channel in _SPECKS else clues.sharp)[wider], first, evidence, *gains)
            if channel in BROAD or channel not in SHARP:
                target = clues.long if channel in LONG else clues.broad if channel in BROAD else clues.scores
                raise_scores(target[inner], core.start, evidence, *gains)
            if channel == "fleck":
                skip = (first - evidence.first_band) * BAND_CELLS
                clues.flecks[wider] = evidence.values[skip : skip + wider.stop - wider.start]
        np.maximum(clues.sharp, clues.specks, out=clues.sharp)
        clues.sharp[wider] *= planes.inside[first * BAND_CELLS : last * BAND_CELLS]
        np.maximum(clues.scores, np.maximum(np.maximum(clues.sharp, clues.broad), clues.long), out=clues.scores)
        clues.scores[inner] *= view.judged
        return clues


def _check_shapes(taught: Mapping[str, Floats]) -> None:
    """The kernels check no bounds, so a damaged model must not reach them."""
    shapes: dict[str, tuple[int, ...]] = {
        f"sweep{index}": (len(sweep.lines.slopes),) for index, sweep in enumerate(SWEEPS)
    }
    shapes |= {name: (max(1, bank.angles), bank.rows, bank.columns) for name, bank in BANKS.items() if name in taught}
    for name, shape in shapes.items():
        if taught[name].shape != shape or taught[name].dtype != np.float32:
            raise ValueError(f"its array '{name}' is not of this release's shape")
