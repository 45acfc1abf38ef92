"""Finding the material, on the simulated web."""

from functools import cache

import numpy as np
import pytest

from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.camera.simulated import layout
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_models.calibration.samples import cut_strips
from flawline_models.core.detector import BandStatus
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.errors import InputError
from flawline_models.material.learning import learn_material
from flawline_models.material.mask import CONTEXT_LINES, find_mask

CLOTH = {"edges_mm": (20, 180)}
HIDES = {"edges_mm": (10, 195), "hide_mm": 300, "material": "leather"}


def web(**keys):
    return SimulatedWeb(SimulatedSettings(driver="simulated", width_px=1024, defects_per_m=0, **keys))


@cache
def material(**keys):
    return learn_material([web(**keys).lines(index * 2000, 512) for index in range(6)])


def band_statuses(taught, pixels):
    return set(map(BandStatus, find_mask(taught, Strip.whole(pixels)).band_status))


@pytest.mark.parametrize("edges_mm", [(20, 180), (45, 195)])
def test_edges_are_followed_wherever_they_wander(edges_mm):
    cloth = web(edges_mm=edges_mm, seed=3)
    spans = find_mask(material(**CLOTH), Strip.whole(cloth.lines(0, 6400))).spans(1024)
    true = layout.edges(cloth.settings, (np.arange(200) + 0.5) * BAND_LINES * 0.2) / 0.2
    assert spans[:, 0].tolist() == list(range(200))
    assert np.abs(spans[:, 1:] - true).max() <= 32


def test_the_belt_between_hides_is_no_material():
    assert band_statuses(material(**HIDES), web(**HIDES, seed=3).lines(0, 3600)) == {
        BandStatus.OK,
        BandStatus.NO_MATERIAL,
    }


@pytest.mark.parametrize("keys", [CLOTH, HIDES])
def test_a_survey_does_not_depend_on_the_cuts(keys):
    pixels = web(**keys, seed=3).lines(0, 3001)
    pixels[900:1200] //= 8
    whole = find_mask(material(**keys), Strip.whole(pixels))
    parts = [find_mask(material(**keys), strip) for strip in cut_strips(pixels, CONTEXT_LINES)]
    np.testing.assert_array_equal(np.concatenate([part.band_status for part in parts]), whole.band_status)
    np.testing.assert_array_equal(np.concatenate([part.inside[part.core] for part in parts]), whole.inside)


def test_each_reason_for_not_judging():
    taught, pixels = material(), web(seed=3).lines(0, 256)
    assert band_statuses(taught, (pixels * 0.8).astype(np.uint8)) == {BandStatus.OK}
    assert band_statuses(taught, pixels // 10) == {BandStatus.DARK}
    assert band_statuses(taught, np.full_like(pixels, 255)) == {BandStatus.SATURATED}
    assert band_statuses(taught, np.full_like(pixels, 140)) == {BandStatus.NO_MATERIAL}
    assert band_statuses(taught, web(material="leather").lines(0, 256)) == {BandStatus.WRONG_ARTICLE}


def test_the_same_weave_in_another_colour_is_another_article():
    pixels = web(colour=True, seed=3).lines(0, 256)
    assert band_statuses(material(colour=True), pixels) == {BandStatus.OK}
    assert band_statuses(material(colour=True), pixels[..., ::-1].copy()) == {BandStatus.WRONG_ARTICLE}


@pytest.mark.parametrize("lines", [1, 2, 4, 20, 33])
def test_a_sliver_between_two_breaks_is_not_another_article(lines):
    assert band_statuses(material(), web(seed=3).lines(0, lines)) == {BandStatus.OK}


def test_blank_pictures_are_refused():
    with pytest.raises(InputError, match="black, white or blank"):
        learn_material([np.zeros((256, 256), np.uint8), np.full((256, 256), 255, np.uint8)])
