"""Tile peaks, and thresholds that share a budget equally."""

import numpy as np
import pytest
from scipy.special import ndtri

from flawline_models.calibration.budget import area_m2
from flawline_models.calibration.peaks import TILE_PX, TilePeaks, tile_peaks
from flawline_models.errors import InputError
from flawline_models.method import Scale


def field_peaks(seed, tiles):
    """The peaks of tiles that each hold a thousand independent normal values."""
    return TilePeaks(np.float32(ndtri(np.random.default_rng(seed).random((tiles, 1)) ** 1e-3)), tiles * TILE_PX**2)


@pytest.mark.parametrize("budget", [10, 1000])
def test_a_threshold_from_little_material_keeps_within_twice_its_budget_on_much(budget):
    (threshold,), much = field_peaks(1, 300).thresholds(budget, Scale()), field_peaks(2, 1_500_000)
    assert (much.values >= threshold).sum() <= 2 * budget * area_m2(much.pixels, Scale()) / 100
    assert threshold < 1.1 * much.values.max()


def test_a_few_defects_among_good_pictures_hardly_move_the_threshold_and_are_reported():
    peaks = field_peaks(1, 300)
    clean = peaks.thresholds(10, Scale())
    peaks.values[:4] = 50
    assert peaks.thresholds(10, Scale()) < 1.15 * clean
    assert "raised 4 alarms" in " ".join(peaks.report(clean, 10, Scale()))


def test_a_tile_gives_the_peak_of_its_material_and_one_that_is_mostly_background_gives_none():
    planes, judged = np.ones((2, 64, 96), np.float32), np.ones((64, 96), bool)
    planes[0, 5, 5], planes[1, 40, 40], planes[0, 3, 60] = 7, 5, 99
    judged[3, 60], judged[:, 68:] = False, False
    peaks = tile_peaks(iter([(planes, judged)]), 4)
    assert peaks.values.tolist() == [[7, 1], [1, 1], [1, 1], [1, 5]]
    assert peaks.pixels == 4 * TILE_PX**2 - 4**2


def test_a_channel_that_is_always_zero_never_raises_an_alarm():
    peaks = field_peaks(1, 300)
    live, flat = TilePeaks(np.hstack([peaks.values, 0 * peaks.values]), peaks.pixels).thresholds(10, Scale())
    assert flat == np.inf and peaks.thresholds(10, Scale())[0] <= live < np.inf


def test_three_tiles_are_too_few():
    with pytest.raises(InputError, match="too little material"):
        field_peaks(1, 3)
