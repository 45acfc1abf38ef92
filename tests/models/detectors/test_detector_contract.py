"""What the line asks of every detector."""

import cv2
import numpy as np
import pytest

from flawline_models.errors import InputError
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector
from flawline_models.method import Runtime
from tests.models.detectors.materials import KINDS, learn, material, model, with_holes

pytestmark = pytest.mark.parametrize("kind", KINDS)


def inspector(taught, sensitivity=1.0):
    return Inspector([load_detector(taught, Runtime(sensitivity))])


def assert_finds(result, places):
    """One box at each place, and no other."""
    held = [[b.x <= x < b.x + b.width and b.y <= y < b.y + b.height for x, y in places] for b in result.defects]
    assert sorted(held, reverse=True) == np.eye(len(places), dtype=bool).tolist(), result.defects
    assert all(max(box.width, box.height) <= 64 for box in result.defects), result.defects


def before_a_backlight(pixels, seed):
    edges = 80 + 12 * np.sin(np.arange(len(pixels)) / 150 + seed)
    return np.where(np.arange(pixels.shape[1]) < edges[:, None], np.uint8(255), pixels)


def test_it_finds_holes_and_nothing_else(kind):
    places = [(60, 60), (200, 511), (310, 690)]
    assert_finds(inspector(model(kind)).inspect(with_holes(material(kind, 9, 700), places)), places)


def test_it_ignores_the_background_and_where_strips_are_cut_changes_nothing(kind):
    judge = inspector(learn(kind, [before_a_backlight(material(kind, seed, 256, 448), seed) for seed in range(4)]))
    places = [(300, 128), (250, 384), (400, 700)]
    web = before_a_backlight(with_holes(material(kind, 9, 909, 448), places), 9)
    whole = judge.inspect(web, 1024)
    assert_finds(whole, places)
    assert np.isnan(whole.scores[:, 0]).all() and np.isfinite(whole.scores[:, -1]).all()
    for strip_lines in (32, 224):
        cut = judge.inspect(web, strip_lines)
        assert cut.defects == whole.defects
        np.testing.assert_array_equal(cut.scores, whole.scores)


def test_16_bits_and_colour_give_the_same_defects(kind):
    grey, judge = with_holes(material(kind, 9), [(150, 120)]), inspector(model(kind))
    expected = judge.inspect(grey)
    deep, colour = grey.astype(np.uint16) * 257, cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    for pixels in (deep, colour, colour.astype(np.uint16) * 257):
        result = judge.inspect(pixels)
        assert_finds(result, [(150, 120)])
        assert result.defects[0].score == pytest.approx(expected.defects[0].score, rel=0.02)


@pytest.mark.parametrize(("level", "status"), [(0, "dark"), (255, "saturated")])
def test_a_blind_picture_is_not_called_good(kind, level, status):
    result = inspector(model(kind)).inspect(np.full((256, 320), level, np.uint8))
    assert (result.status, result.inspected_share, result.defects) == (status, 0, [])
    assert np.isnan(result.scores).all()


@pytest.mark.parametrize("shape", [(32, 32), (33, 211), (545, 35), (513, 97)])
def test_it_judges_pictures_of_awkward_sizes(kind, shape):
    result = inspector(model(kind)).inspect(material(kind, 9, *shape))
    assert result.status == "ok" and np.isfinite(result.scores).all()


def test_sensitivity_multiplies_its_scores(kind):
    pixels = material(kind, 9)
    scores = [inspector(model(kind), sensitivity).inspect(pixels).scores for sensitivity in (1, 2)]
    np.testing.assert_allclose(scores[1], 2 * scores[0], rtol=1e-5)


def test_too_little_material_is_refused(kind):
    with pytest.raises(InputError, match="too little material"):
        learn(kind, [material(kind, 0, 64, 64)])
