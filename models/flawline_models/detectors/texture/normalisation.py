"""Measuring the usual size of each response on good material, so that evidence comes in deviations."""

import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.core.strips import Strip
from flawline_models.detectors.texture.cells import BAND_CELLS
from flawline_models.detectors.texture.channels import NORMALISED
from flawline_models.detectors.texture.network import TextureNetwork
from flawline_models.detectors.texture.preprocessing import Preprocessor
from flawline_models.detectors.texture.responses import filter_responses
from flawline_models.detectors.texture.sampling import (
    SPEEDS,
    evenly,
    stretched,
)
from flawline_models.detectors.texture.sweeps import SWEEPS, gains_key

_LEAST_SWEEP_POWER = 0.5
"""Added to a sweep's variance, so that on flawless material the invisible is no fault."""
_SIZE_STRIPS = 48
"""The usual sizes are measured on at most this many strips."""
_MARGIN_BELOW, _MARGIN_ABOVE = 0.3, 0.8
"""On the line, a local size may pass the taught range by this much, as a natural logarithm."""
_LOWEST_LOG_SIZE = -1.0
"""However even a place is, its evidence is raised by no more than the factor e."""


def fit_sweep_gains(strips: list[Strip], preprocessor: Preprocessor, filters: dict[str, Floats]) -> dict[str, Floats]:
    """For each sweep, the factors that give its slopes a deviation of at most 1 at any of the speeds."""
    powers = [np.zeros((len(SPEEDS), len(sweep.lines.slopes))) for sweep in SWEEPS]
    squares = np.ones((len(SPEEDS), 1))
    for strip in strips:
        for row, speed in enumerate(SPEEDS):
            responses = filter_responses(preprocessor.prepare(stretched(strip, speed)).planes, filters)
            squares[row] += responses.known.sum()
            for total, sweep in zip(powers, SWEEPS, strict=True):
                for column, slope in enumerate(sweep.lines.slopes):
                    one = sweep._replace(lines=sweep.lines._replace(slopes=(slope,)))
                    total[row, column] += np.square(responses.sweep(one, np.ones(1, np.float32))).sum() / BAND_CELLS
    gains = {}
    for index, (total, sweep) in enumerate(zip(powers, SWEEPS, strict=True)):
        power = (total / squares).max(0)
        # A fine weave beats against the pixels in the planes of grain, at a slope that turns with speed and bow.
        power[:] = power.max() if sweep.channel == "crease" else power
        gains[gains_key(index)] = (1 / np.sqrt(power + _LEAST_SWEEP_POWER)).astype(np.float32)
    return gains


def fit_usual_sizes(
    strips: list[Strip], preprocessor: Preprocessor, network: TextureNetwork, taught: dict[str, Floats]
) -> dict[str, Floats]:
    """The usual logit, and the usual, least and most of each normalised channel's log size."""
    logits, scales = [], []
    for strip in evenly(strips, _SIZE_STRIPS):
        planes = preprocessor.prepare(strip).planes
        all_logits, first = network.logits(planes), planes.around(1).start * BAND_CELLS
        logits.append(np.median(all_logits[planes.inside[first : first + len(all_logits)]]))
        responses = filter_responses(planes, taught)
        if responses.known.any():
            weft = responses.sweep(SWEEPS[0], taught[gains_key(0)])
            scales.append(responses.scales(weft)[:, responses.known > 0].mean(1))
    sizes = np.stack(scales) if scales else np.zeros((1, len(NORMALISED)), np.float32)
    usual = np.median(sizes, 0)
    least = np.maximum(sizes.min(0) - usual - _MARGIN_BELOW, _LOWEST_LOG_SIZE)
    limits = np.array([usual, least, sizes.max(0) - usual + _MARGIN_ABOVE], np.float32)
    return {"scales": limits, "usual_logit": np.array([np.median(logits)], np.float32)}
