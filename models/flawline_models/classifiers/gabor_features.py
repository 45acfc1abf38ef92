"""A crop as a row of statistics of its Gabor responses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.classifiers.contrast import lightness, tint_features
from flawline_models.classifiers.gabor import DIRECTIONS, gabor_responses
from flawline_models.core.arrays import Floats
from flawline_models.core.planes import shrink
from flawline_models.core.strips import Pixels

PAPER_WAVELENGTHS_PX = (4, 4 * 2**0.5, 8, 8 * 2**0.5, 16)
WAVELENGTHS_PX = (2 * 2**0.5, 4, 8, 16, 32)

_STEP_PX = 2
_NOISE = 3e-4


def describe_as_paper(crop: Pixels) -> NDArray[Any]:
    """The mean and deviation of each filter's magnitude."""
    sizes = magnitudes(gabor_responses(lightness(crop), PAPER_WAVELENGTHS_PX, _STEP_PX))
    return np.concatenate([sizes.mean((2, 3)), sizes.std((2, 3))], axis=None)


def describe(crop: Pixels) -> NDArray[Any]:
    """For each wavelength: what the material is like, and how its most unusual places differ from that.

    A defect fills little of its crop, so means hardly notice it. Only the last figure depends on which way it lies.
    """
    light = lightness(crop)
    responses = gabor_responses(light, WAVELENGTHS_PX, _STEP_PX)
    small = _pooled(magnitudes(responses), 2)
    quarters = _pooled(small, 2)
    large: Any = (quarters[..., 1:, 1:] + quarters[..., 1:, :-1] + quarters[..., :-1, 1:] + quarters[..., :-1, :-1]) / 4
    small, large, ridges = (a.reshape(*a.shape[:2], -1) for a in (small, large, responses[0]))
    usual = np.partition(small, small.shape[2] // 2)[..., small.shape[2] // 2]
    level = usual.mean(1)
    # In a direction where the material has no pattern, its other directions set the scale.
    floor = usual + 0.3 * level[:, None] + _NOISE
    peaks = small.max(2) / floor
    ranked, totals, wide = np.sort(peaks), small.mean(1), large.mean(1)
    spots = ridges.mean(1)
    spotting, skews = np.abs(spots).mean(1), _skew(ridges)
    brightest, darkest = ridges.max(2), -ridges.min(2)
    sizes = usual.max(1), usual.min(1), small.max((1, 2)), totals.max(1), totals.min(1), wide.max(1), wide.min(1)
    ratios = ranked[:, -1], ranked[:, DIRECTIONS // 2 - 1], ranked[:, 0], (small.mean(2) / floor).max(1)
    figures = [
        _log(level),
        *(_log(size) - _log(level) for size in (*sizes, spotting)),
        *map(_log, (*ratios, (large.max(2) / floor).max(1), (large.min(2) / floor).min(1))),
        _log(brightest.max(1)) - _log(darkest.max(1)),
        _log((brightest / floor).max(1)) - _log((darkest / floor).max(1)),
        *(_log(extreme) - _log(spotting) for extreme in (spots.max(1), spots.min(1))),
        *np.arcsinh([_skew(spots), 3 * skews.max(1), 3 * skews.min(1)]),
        *_where_strong(totals, shrink(light, 2 * _STEP_PX).ravel()),
        _log(small[:, 0].max(1)) - _log(small[:, DIRECTIONS // 2].max(1)),
    ]
    return np.concatenate([*figures, tint_features(crop)])


DESCRIPTIONS: dict[str, Callable[[Pixels], NDArray[Any]]] = {"default": describe, "paper": describe_as_paper}


def magnitudes(responses: Floats) -> Floats:
    sizes: Floats = np.sqrt(np.einsum("p...,p...->...", responses, responses))
    return sizes


def _where_strong(totals: Floats, light: Floats) -> list[NDArray[Any]]:
    """How each wavelength's strength goes with lightness; and lightness and two strengths at its strongest places."""
    light = (light - np.median(light)) / (light.std() + 1e-3)
    strengths = _log(totals)
    strengths -= strengths.mean(1, keepdims=True)
    weights = np.square(np.square(totals + _NOISE))
    weights /= weights.sum(1, keepdims=True)
    together = strengths @ light / len(light) / (strengths.std(1) + 1e-3)
    return [together, np.arcsinh(weights @ light), weights @ strengths[1], weights @ strengths[2]]


def _pooled(planes: Floats, factor: int) -> Floats:
    pooled: Floats = shrink(planes.reshape(-1, planes.shape[-1]), factor)
    return pooled.reshape(*planes.shape[:-2], planes.shape[-2] // factor, -1)


def _skew(values: NDArray[Any]) -> NDArray[Any]:
    squares = values * values
    skew: Floats = np.vecdot(squares, values) / values.shape[-1] / (squares.mean(-1) + 1e-7) ** 1.5
    return skew


def _log(values: NDArray[Any]) -> NDArray[Any]:
    logs: Floats = np.log(np.abs(values) + _NOISE)
    return logs
