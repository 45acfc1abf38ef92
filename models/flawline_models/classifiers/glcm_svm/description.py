"""A crop as a row of co-occurrence features."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.contrast import grain, lightness, tint_features
from flawline_models.classifiers.glcm_svm.cooccurrence import LEVELS, cooccurrence_features
from flawline_models.core.arrays import Floats
from flawline_models.core.planes import shrink
from flawline_models.core.strips import Pixels
from flawline_models.images import to_8_bit, to_grey

PAPER_OFFSETS = np.array([(0, 8)])
OFFSETS = np.array(
    [(step * down, step * right) for step in (1, 3) for down, right in ((0, 1), (1, 1), (1, 0), (1, -1))]
)


def describe_as_paper(crop: Pixels) -> NDArray[Any]:
    """Energy, contrast, entropy and homogeneity of the grey levels, at 0° and a distance of 8."""
    levels: Any = to_8_bit(to_grey(crop)) // (256 // LEVELS)
    return cooccurrence_features(levels, PAPER_OFFSETS)[0, :4]


def describe(crop: Pixels) -> NDArray[Any]:
    """Each feature's mean and range over four directions, for several views of the crop."""
    found = np.array([cooccurrence_features(_quantised(view), OFFSETS) for view in _views(crop)])
    energy, contrast, entropy, homogeneity, variance, shade, prominence = found.reshape(len(found), 2, 4, -1).T
    variance += 0.01
    contrast = np.log(contrast + 0.01)
    skew, tails = np.arcsinh(shade / variance**1.5 / 8), np.log((prominence + 0.01) / variance**2)
    rescaled = np.array([np.log(energy + 0.01), contrast, entropy, homogeneity, np.log(variance), skew, tails])
    # Only this tells a fault along the warp from one along the weft.
    warp_bias = contrast[0] - contrast[2]
    parts = rescaled.mean(1), np.log(np.ptp(rescaled, axis=1) + 0.02), warp_bias, tint_features(crop)
    return np.concatenate(parts, axis=None)


DESCRIPTIONS: dict[str, Callable[[Pixels], NDArray[Any]]] = {"default": describe, "paper": describe_as_paper}


def _views(crop: Pixels) -> Iterator[Floats]:
    """Contrast at four sizes, as it is and against its own spread; and the strength of the grain. In levels from 0."""
    light = lightness(crop)
    for size in (1, 2, 4, 8):
        small = shrink(light, size)
        yield 4 * np.arcsinh(small * 50)
        small = small - _median(small)
        yield 7 * np.arcsinh(small / (3 * _median(np.abs(small)) + 1e-3))
    roughness = grain(light)
    for size in (4, 8):
        small = np.log(shrink(roughness, size) + 2e-3)
        yield 12 * np.arcsinh(small - _median(small))


def _median(plane: Floats) -> float:
    return float(np.partition(plane, plane.size // 2, axis=None)[plane.size // 2])


def _quantised(view: Floats) -> NDArray[np.uint8]:
    return np.clip(view + LEVELS // 2, 0, LEVELS - 1).astype(np.uint8)
