"""The bilateral filter and the line sums, each against a plain version."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import correlate

from flawline_models.core.planes import usual
from flawline_models.detectors.bilateral.grid import bilateral_filter
from flawline_models.detectors.bilateral.lines import REACH, line_steps, strongest_lines
from tests.models.detectors.materials import check, grain, with_holes


def exact_bilateral(grey, sigma_px, sigma_level):
    """The formula itself, with no weight beyond the picture."""
    reach, values = round(3 * sigma_px), grey.astype(np.float32)
    padded, sums, weights = np.pad(values, reach, constant_values=1e4), 0, 0
    for y, x in np.ndindex(2 * reach + 1, 2 * reach + 1):
        other = padded[y : y + len(grey), x : x + grey.shape[1]]
        apart = ((y - reach) ** 2 + (x - reach) ** 2) / sigma_px**2 + ((other - values) / sigma_level) ** 2
        weight = np.exp(-np.minimum(apart, 120) / 2)
        sums, weights = sums + weight * other, weights + weight
    return np.uint8(np.rint(sums / weights))


@pytest.mark.parametrize(("sigma_px", "sigma_level"), [(8, 30), (4, 30), (2, 12)])
@pytest.mark.parametrize("draw", [check, grain])
def test_the_bilateral_filter_is_within_40_db_of_the_exact_one(draw, sigma_px, sigma_level):
    grey = with_holes(draw(1, 77, 101), [(40, 40)])
    assert cv2.PSNR(bilateral_filter(grey, sigma_px, sigma_level), exact_bilateral(grey, sigma_px, sigma_level)) >= 40


@pytest.mark.parametrize("shape", [(1, 1), (3, 50), (50, 3), (33, 17)])
@pytest.mark.parametrize("level", [0, 77, 255])
def test_the_bilateral_filter_leaves_a_blank_picture_of_any_size_alone(shape, level):
    assert (bilateral_filter(np.full(shape, level, np.uint8), 8, 30) == level).all()


def test_line_sums_are_those_of_a_correlation():
    plane, light, dark = np.random.default_rng(0).normal(size=(37, 53)).astype(np.float32), 0, 0
    for steps in line_steps():
        half = np.zeros((2 * REACH + 1,) * 2)
        half[REACH, REACH], half[steps[:, 0] + REACH, steps[:, 1] + REACH] = 0.5, 1
        one, other = (correlate(plane, kernel, mode="constant") for kernel in (half, half[::-1, ::-1]))
        light = np.maximum(light, np.minimum(one + other, 3 * np.minimum(one, other)))
        dark = np.maximum(dark, np.minimum(-one - other, 3 * np.minimum(-one, -other)))
    np.testing.assert_allclose(strongest_lines(plane), [light, dark], atol=1e-4)


def test_the_usual_level_is_a_median_that_ignores_the_background():
    plane = np.random.default_rng(0).uniform(100, 110, (12, 12)).astype(np.float32)
    weights = np.ones_like(plane)
    assert usual(plane, weights, 1, 1, 0)[5, 6] == np.median(plane[3:8, 4:9])
    weights[:, :7] = weights[:6] = 0
    plane[weights == 0] = 5
    assert (usual(plane, weights, 1, 1, 0)[weights > 0] >= 100).all()
