"""Cutting pictures of good material into strips as the line does, and picking a model's reference sample."""

from collections.abc import Sequence

import numpy as np

from flawline_models.core.strips import BAND_LINES, Pixels, Strip, StripCutter
from flawline_models.material.description import Material
from flawline_models.material.mask import CONTEXT_LINES, find_mask

_SAMPLE_LINES, _SAMPLE_PX = 128, 512


def cut_strips(image: Pixels, context_lines: int) -> list[Strip]:
    cutter = StripCutter(context_lines)
    return [*cutter.add(np.ascontiguousarray(image)), *cutter.finish()]


def all_strips(images: Sequence[Pixels], reach_lines: int) -> list[Strip]:
    return [strip for image in images for strip in cut_strips(image, reach_lines + CONTEXT_LINES)]


def pick_sample(strips: Sequence[Strip], material: Material) -> Pixels:
    """A small piece of the material, from the middle of the first strip that shows any."""
    for strip in strips:
        if len(spans := find_mask(material, strip.with_context(CONTEXT_LINES)).spans(strip.pixels.shape[1])):
            band, first, end = spans[len(spans) // 2].tolist()
            top = max(0, min(band * BAND_LINES - _SAMPLE_LINES // 2, strip.lines - _SAMPLE_LINES))
            left = max(first, (first + end - _SAMPLE_PX) // 2)
            return strip.core[top : top + _SAMPLE_LINES, left : min(end, left + _SAMPLE_PX)].copy()
    return strips[0].core[:_SAMPLE_LINES, :_SAMPLE_PX].copy()
