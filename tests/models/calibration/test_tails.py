"""Extrapolated thresholds, against known tails."""

import numpy as np
import pytest
from scipy.stats import norm

from flawline_models.calibration.tails import Tail, exceedance_threshold


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


@pytest.mark.parametrize("unnoticed", [0, 5])
def test_a_threshold_keeps_its_rate_on_noise_whatever_a_few_defects(unnoticed):
    rates, tile_of_square = [], np.arange(3200) // 16
    for seed in range(12):
        squares = noise(3200, 200, seed=seed).max(1)
        squares[: 16 * unnoticed] += 30
        limit = exceedance_threshold(squares, tile_of_square, squares.reshape(-1, 16).max(1), 0.001, Tail())
        rates.append(norm.sf(limit) * 200 * 3200)
    assert 0.0002 < np.median(rates) < 0.002


def test_a_threshold_rises_where_the_material_is_dusty():
    squares, tile_of_square = noise(3200, 200).max(1), np.arange(3200) // 16
    squares[::10] += np.random.default_rng(1).pareto(2, 320) * 3
    light, heavy = (
        exceedance_threshold(squares, tile_of_square, squares.reshape(-1, 16).max(1), 0.001, Tail(powers, 8))
        for powers in ((2,), (2, 1, 0.3))
    )
    assert heavy > 1.5 * light
