"""Peaks of squares within tiles, and thresholds that each have their own share of the budget."""

import numpy as np
import pytest

from flawline_models.calibration.nested_peaks import NestedPeaks
from flawline_models.calibration.tails import Tail
from flawline_models.method import Scale

SHAPE = (64, 512)
JUDGED = np.ones(SHAPE, bool)
HELD_OUT = np.arange(SHAPE[1]) >= 384


def noise_maps(count=8):
    return np.abs(np.random.default_rng(0).standard_normal((count, *SHAPE), np.float32))


def collected(maps, judged=JUDGED, held_out=HELD_OUT):
    peaks = NestedPeaks(cell_px=8)
    for scores in maps:
        peaks.add({"spots": scores}, judged, held_out)
    return peaks


def threshold(peaks, budget=10, share=1.0):
    return peaks.threshold("spots", budget, share, Scale(), Tail())


def test_a_threshold_follows_its_share_of_the_budget():
    peaks = collected(noise_maps())
    assert threshold(peaks, 10, 0.1) == pytest.approx(threshold(peaks, 1, 1.0))
    assert threshold(peaks, 1) > threshold(peaks, 10) > threshold(peaks, 1000) > peaks.median("spots")


def test_the_background_has_no_say():
    judged, maps = JUDGED.copy(), noise_maps()
    judged[:, :99] = False
    expected = threshold(collected(maps, judged))
    maps[:, :, :99] = 50
    assert threshold(collected(maps, judged)) == expected


def test_a_defect_that_fills_a_tile_hardly_moves_the_threshold_and_is_one_alarm():
    maps = noise_maps()
    clean = threshold(collected(maps))
    maps[3, 32:, 64:96] += 30
    peaks = collected(maps)
    assert threshold(peaks) == pytest.approx(clean, rel=0.05)
    basis, outlook, _ = peaks.report({"spots": threshold(peaks)}, 10, Scale())
    assert "on 0.671 m² of good material, 25% of it left out" in basis and "raised 1 alarm," in outlook


def test_the_held_out_excess_measures_overfitting():
    maps = noise_maps()
    maps[:, :, HELD_OUT] += 2
    assert collected(maps).held_out_excess("spots") == pytest.approx(2, abs=0.05)
    assert collected(maps, held_out=~HELD_OUT).held_out_excess("spots") == 0
    assert collected(maps, held_out=JUDGED[0]).held_out_excess("spots") == 0
