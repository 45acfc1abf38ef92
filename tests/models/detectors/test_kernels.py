"""Each kernel against an independent reference."""

import cv2
import numpy as np
import pytest
from scipy.ndimage import correlate
from scipy.special import ndtri
from sklearn.decomposition import NMF

from flawline_models.calibration.thresholds import TILE_PX, Peaks
from flawline_models.core.planes import usual
from flawline_models.detectors.bilateral.grid import bilateral_filter
from flawline_models.detectors.bilateral.lines import REACH, line_steps, strongest_lines
from flawline_models.detectors.nmf.factoring import factor_blocks
from flawline_models.detectors.nmf.products import multiply
from flawline_models.method import Scale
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


def test_small_products_are_numpys():
    random = np.random.default_rng(0)
    a, b, out = random.random((24, 32), np.float32), random.random((27, 16), np.float32), np.empty((24, 16), np.float32)
    multiply(a, b, out)
    np.testing.assert_allclose(out, a[:, :27] @ b, rtol=1e-5)


@pytest.mark.filterwarnings("ignore:The multiplicative update")
@pytest.mark.parametrize(("rows", "columns", "rank"), [(24, 26, 24), (16, 21, 16), (36, 26, 26), (13, 12, 5)])
def test_factors_are_scikit_learns(rows, columns, rank):
    blocks = np.stack([check(seed, rows, columns) for seed in range(70)]).astype(np.float32)
    w, h = factor_blocks(blocks, rank, 30)
    for index in (0, 63, 69):
        peer = NMF(rank, init="nndsvd", solver="mu", max_iter=30, tol=0, random_state=0)
        peer_w = peer.fit_transform(blocks[index].astype(np.float64))
        np.testing.assert_allclose(w[index], peer_w, atol=0.03)
        np.testing.assert_allclose(h[index], peer.components_, atol=0.03)
    assert np.array_equal(factor_blocks(blocks[69:], rank, 30)[1][0], h[69]), "a block depends on its neighbours"


@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_block_is_factored_too(level):
    w, h = factor_blocks(np.full((1, 16, 21), level, np.float32), 16, 30)
    np.testing.assert_allclose(w[0] @ h[0], level, atol=0.5)


def test_the_usual_level_is_a_median_that_ignores_the_background():
    plane = np.random.default_rng(0).uniform(100, 110, (12, 12)).astype(np.float32)
    weights = np.ones_like(plane)
    assert usual(plane, weights, 1, 1, 0)[5, 6] == np.median(plane[3:8, 4:9])
    weights[:, :7] = weights[:6] = 0
    plane[weights == 0] = 5
    assert (usual(plane, weights, 1, 1, 0)[weights > 0] >= 100).all()


def field_peaks(seed, tiles):
    """The peaks of tiles that each hold a thousand independent normal values."""
    return Peaks(np.float32(ndtri(np.random.default_rng(seed).random((tiles, 1)) ** 1e-3)), tiles * TILE_PX**2)


@pytest.mark.parametrize("budget", [10, 1000])
def test_a_threshold_from_little_material_keeps_within_twice_its_budget_on_much(budget):
    (threshold,), much = field_peaks(1, 300).thresholds(budget, Scale()), field_peaks(2, 1_500_000)
    assert (much.values >= threshold).sum() <= 2 * budget * much.area_m2(Scale()) / 100
    assert threshold < 1.1 * much.values.max()


def test_a_few_defects_among_good_pictures_hardly_move_the_threshold_and_are_reported():
    peaks = field_peaks(1, 300)
    clean = peaks.thresholds(10, Scale())
    peaks.values[:4] = 50
    assert peaks.thresholds(10, Scale()) < 1.15 * clean
    assert "raised 4 alarms" in " ".join(peaks.report(clean, 10, Scale()))
