"""Choosing the good material that teaching learns from, and the part that it holds out."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from flawline_models.core.arrays import Flags
from flawline_models.core.strips import Strip
from flawline_models.detectors.texture.cells import CELL_PX
from flawline_models.detectors.texture.planes import BaselineLimits
from flawline_models.detectors.texture.preprocessing import Preprocessor
from flawline_models.errors import InputError
from flawline_models.material.description import Material
from flawline_models.method import Progress

LEARNING_PIXELS = 8e6
"""The filters and the network learn from about this much. The thresholds use all the material."""
SPEEDS = (1.0, 0.87, 1.15)
"""They learn from it stretched along the web by each of these, since the line's speed varies."""

_LEAST_CELLS = 500
"""About half a picture of 256 px square."""
_LEAST_STRIP_CELLS = 32
"""A strip with less material is left out."""
_SPAN_CELLS = 64
_HELD_OUT_EVERY = 4
_BASELINE_QUANTILES = (0.02, 0.98)
"""A strip's range of baselines leaves out its extremes, which may be defects."""
_ANY_TINT = (-9.0, 9.0)
_TINT_MARGIN, _CONTRAST_MARGIN = 0.06, 1.5
"""On the line, the baseline's tint may pass the taught range by this amount, and its contrast by this factor."""
_LEAST_CONTRAST = 0.003
"""Shade is divided by the contrast, so on blank material noise would otherwise grow without bound."""


class ColumnSpan(NamedTuple):
    """Columns of cells in one of the strips."""

    strip: int
    left: int
    right: int


def measure_strips(
    strips: list[Strip], material: Material, progress: Progress
) -> tuple[list[Strip], BaselineLimits, list[ColumnSpan]]:
    """The strips that show material, the range of its baseline, and the spans that it divides into."""
    colour = strips[0].pixels.ndim == 3
    preprocessor = Preprocessor(material, BaselineLimits(tints=[_ANY_TINT] * 2 * colour))
    kept: list[Strip] = []
    spans, contrasts, tints, cells = [], [], [], 0
    for done, strip in enumerate(strips, 1):
        prepared = preprocessor.prepare(strip)
        planes, judged = prepared.planes, prepared.judged
        if judged.sum() >= _LEAST_STRIP_CELLS:
            spans += [ColumnSpan(len(kept), *span) for span in pairwise(_even_cuts(judged))]
            kept.append(strip)
            cells += int(judged.sum())
            contrasts.append(np.quantile(planes.contrast[planes.inside], _BASELINE_QUANTILES))
            ranges = [np.quantile(tint[planes.inside], _BASELINE_QUANTILES) for tint in planes.tints]
            tints.append(ranges or np.zeros((2, 2)))
        progress("Looking", done / len(strips))
    if cells < _LEAST_CELLS:
        raise InputError(
            "These pictures hold too little material. Give more or larger ones: 256 px square at the very least."
        )
    low, high = np.min(tints, 0)[:, 0] - _TINT_MARGIN, np.max(tints, 0)[:, 1] + _TINT_MARGIN
    least, most = np.min(contrasts) / _CONTRAST_MARGIN, np.max(contrasts) * _CONTRAST_MARGIN
    contrast = max(_LEAST_CONTRAST, least), max(_LEAST_CONTRAST, most)
    return kept, BaselineLimits(contrast=contrast, tints=list(zip(low, high, strict=True)) * colour), spans


def _even_cuts(judged: Flags) -> list[int]:
    """Even columns of cells that divide the material into spans of about the same width."""
    used = np.flatnonzero(judged.any(0))
    count = max(1, round(len(used) / _SPAN_CELLS))
    return [2 * int(pair) for pair in np.linspace(used[0] // 2, used[-1] // 2 + 1, count + 1)]


def learning_spans(spans: list[ColumnSpan], strips: list[Strip]) -> list[ColumnSpan]:
    """At least every fourth span is left for the thresholds alone. The pattern shifts, so it favours no column."""
    every = _HELD_OUT_EVERY
    spans = [span for index, span in enumerate(spans) if (index + index // every) % every != every - 1]
    area = np.mean([(span.right - span.left) * CELL_PX * strips[span.strip].lines for span in spans])
    return evenly(spans, LEARNING_PIXELS / area)


def evenly[T](items: list[T], most: float) -> list[T]:
    """At most so many of the items, evenly spaced."""
    count = max(1, min(len(items), int(most)))
    return [items[index * len(items) // count] for index in range(count)]


def stretched(strip: Strip, factor: float) -> Strip:
    size = strip.pixels.shape[1], max(1, round(strip.lines * factor))
    return Strip.whole(cv2.resize(strip.core, size, interpolation=cv2.INTER_CUBIC))  # type: ignore[arg-type]
