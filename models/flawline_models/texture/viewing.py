"""From a strip to the evidence on it: the one path that teaching and judging share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from flawline_models.blocks import Floats
from flawline_models.detector import Sight
from flawline_models.material import Flags, Material, Survey
from flawline_models.strips import BAND_LINES, Strip
from flawline_models.texture.channels import Evidence, gather, respond
from flawline_models.texture.network import Network
from flawline_models.texture.normal import BAND_CELLS
from flawline_models.texture.planes import CONTEXT_LINES, Limits, Planes, make_planes


@dataclass(frozen=True, slots=True)
class View:
    survey: Survey
    planes: Planes
    judged: Flags
    """The cells of the judged bands that count."""


class Viewer:
    """Turns strips into planes. A view holds only until the next, which takes over its memory."""

    def __init__(self, material: Material, limits: Limits) -> None:
        self._material, self._limits = material, limits
        self._room = np.empty(0, np.float32)
        # Once it has freed a block this large, glibc stops handing each strip's arrays back and faulting them in again.
        np.empty(30 << 20, np.uint8)

    def view(self, strip: Strip) -> View:
        survey = self._material.survey(strip, CONTEXT_LINES)
        pixels = strip.pixels[strip.above - survey.core.start * BAND_LINES : strip.above + strip.lines + CONTEXT_LINES]
        planes = make_planes(pixels, survey, self._limits, self._room)
        if planes.detail.size > self._room.size:
            self._room = planes.detail.reshape(-1)
        seen = (survey.sight == Sight.OK).repeat(BAND_CELLS)[:, None]
        return View(survey, planes, planes.inside[survey.core.start * BAND_CELLS :][: len(seen)] & seen)


def weigh(planes: Planes, network: Network, taught: Mapping[str, Floats]) -> Iterator[Evidence]:
    """All the evidence on a strip."""
    yield from gather(planes, respond(planes, taught), taught)
    logits = network.logits(planes) - taught["usual_logit"]
    logits -= 2 * np.maximum(_unease(logits, planes), 0).repeat(BAND_CELLS)[:, None]
    weights = np.ones((len(logits) // BAND_CELLS, -(-logits.shape[1] // BAND_CELLS)), np.float32)
    yield Evidence("pattern", logits, BAND_CELLS, 1, planes.around(1).start, weights)


def _unease(logits: Floats, planes: Planes) -> Floats:
    """For each band, the logit that three quarters of even its calmest row exceed.

    It rises when the whole web looks unfamiliar, as at a far lower speed, but not for a fault in good material.
    """
    inside = planes.inside[planes.around(1).start * BAND_CELLS :][: len(logits), ::3]
    ordered = np.sort(np.where(inside, logits[:, ::3], np.float32(1e3)), 1)
    unease: Floats = ordered[np.arange(len(logits)), inside.sum(1) // 4].reshape(-1, BAND_CELLS).min(1)
    return unease
