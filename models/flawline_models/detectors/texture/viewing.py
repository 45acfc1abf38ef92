"""From a strip to the evidence on it: the one path that teaching and judging share."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from flawline_models.core.allocator import reuse_large_buffers
from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.detector import BandStatus
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.detectors.texture.channels import Evidence, gather, respond
from flawline_models.detectors.texture.network import TextureNetwork
from flawline_models.detectors.texture.normal import BAND_CELLS
from flawline_models.detectors.texture.planes import CONTEXT_LINES, Limits, Planes, make_planes
from flawline_models.material.mask import Material, MaterialMask


@dataclass(frozen=True, slots=True)
class View:
    mask: MaterialMask
    planes: Planes
    judged: Flags
    """The cells of the judged bands that count."""


class Viewer:
    """Turns strips into planes. A view holds only until the next, which takes over its memory."""

    def __init__(self, material: Material, limits: Limits) -> None:
        self._material, self._limits = material, limits
        self._room = np.empty(0, np.float32)
        reuse_large_buffers()

    def view(self, strip: Strip) -> View:
        mask = self._material.find_mask(strip, CONTEXT_LINES)
        pixels = strip.pixels[strip.above - mask.core.start * BAND_LINES : strip.above + strip.lines + CONTEXT_LINES]
        planes = make_planes(pixels, mask, self._limits, self._room)
        if planes.detail.size > self._room.size:
            self._room = planes.detail.reshape(-1)
        seen = (mask.band_status == BandStatus.OK).repeat(BAND_CELLS)[:, None]
        return View(mask, planes, planes.inside[mask.core.start * BAND_CELLS :][: len(seen)] & seen)


def weigh(planes: Planes, network: TextureNetwork, taught: Mapping[str, Floats]) -> Iterator[Evidence]:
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
