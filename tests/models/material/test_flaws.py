"""Ruined cloth is a defect for every detector, wherever it lies and however large it is."""

import random
from dataclasses import replace

import cv2
import numpy as np
import pytest

from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector
from tests.models.material.webs import (
    BACKGROUNDS,
    EDGE,
    KINDS,
    WIDTH,
    as_pixels,
    causes,
    cloth,
    cloth_model,
    disc,
    grid,
    hide,
    hide_model,
    holding,
    inside_px,
    inspect,
    points,
    weave,
)

EDGED = ("backlight", "dark roller")
each_kind = pytest.mark.parametrize("kind", KINDS)


def with_bite(web, level, depth_px, half_lines, at=700):
    y, x = grid(len(web))
    return np.where((x - EDGE) / depth_px < 1 - np.abs(y - at) / half_lines, level, web)


@each_kind
def test_good_wandering_cloth_is_inspected_edge_to_edge_with_no_defect(kind):
    result = inspect(cloth(lines=2048, wander_px=20), kind)
    assert (result.status, result.inspected_share, result.defects) == ("ok", 1, [])
    cell_px = WIDTH // result.scores.shape[1]
    judged = ~np.isnan(result.scores.repeat(cell_px, 0).repeat(cell_px, 1))
    assert judged[inside_px(2048, 20) >= 8].all() and not judged[inside_px(2048, 20) < -16].any()


@each_kind
@pytest.mark.parametrize(("depth_px", "half_lines"), [(25, 25), (75, 30), (400, 300)])
def test_a_tear_or_bite_in_the_edge_is_one_hole(kind, depth_px, half_lines):
    (box,) = inspect(with_bite(cloth(lines=1400), 255, depth_px, half_lines), kind).defects
    assert box.label == "hole" and box.x + box.width >= EDGE + 0.7 * depth_px and box.y < 700 < box.y + box.height


@each_kind
def test_holes_and_spots_in_the_selvedge_are_found_and_told_apart(kind):
    web = cloth()
    web[disc(web, EDGE + 25, 200, 10) | disc(web, WIDTH - EDGE - 60, 500, 10)] = 255
    web[disc(web, EDGE + 50, 800, 10)] = 0
    assert [box.label for box in inspect(web, kind).defects] == ["hole", "hole", "spot"]


@pytest.mark.parametrize("background", EDGED)
def test_a_split_beside_the_edge_never_becomes_normal(background):
    web = cloth(background, 3000)
    web[:, EDGE + 64 : EDGE + 72] = BACKGROUNDS[background]
    (box,) = inspect(web, background=background).defects
    assert box.height >= 2990 and box.x <= EDGE + 68 <= box.x + box.width


def test_a_model_of_format_1_finds_edge_damage_without_new_teaching():
    model = cloth_model()[1]
    material = dict(list(model.data.values["material"].items())[:8])
    old = replace(model, data=replace(model.data, values=model.data.values | {"material": material}))
    web = with_bite(cloth(lines=2400), 255, 400, 300)
    web[disc(web, WIDTH - EDGE - 25, 1300, 10)] = 255
    web[1700:, EDGE + 64 : EDGE + 69] = 255
    result = Inspector([load_detector(old)]).inspect(as_pixels(web))
    assert "belt_level" in material and "selvedge" not in material
    assert [box.label for box in result.defects] == ["hole"] * 3


@each_kind
@pytest.mark.parametrize(
    "level", [lambda web: 0 * web, lambda web: web / 2, lambda web: 255], ids=["black", "half", "white"]
)
def test_a_long_band_across_the_cloth_is_one_defect_and_no_fault_of_the_light(kind, level):
    web = cloth(lines=1600)
    band = (inside_px(1600) >= 0) & (abs(grid(1600)[0] - 800) < 300)
    result = inspect(np.where(band, level(web), web), kind)
    (box,) = result.defects
    assert box.width > 750 and 570 <= box.height <= 900 and causes(result) <= {"NO_MATERIAL"}


@pytest.mark.parametrize("gain", [0.02, 0.5, 0.8, 3])
def test_with_no_background_in_view_a_band_is_a_defect_once_the_cloth_is_back(gain):
    web = cloth("none", 1600)
    web[500:1100] *= gain
    (box,) = inspect(web, background="none").defects
    assert box.width == WIDTH and box.y <= 520 and box.y + box.height >= 1080


def test_after_a_dark_start_that_is_the_defect_and_not_the_good_cloth():
    web = cloth(lines=2048)
    web[:200][inside_px(200) >= 0] *= 0.5
    (box,) = inspect(web).defects
    assert box.y == 0 and 200 <= box.height < 300


def test_a_foreign_piece_of_the_same_level_is_a_defect():
    web = cloth("none", 1600)
    web[500:1100] = 120 + 5 * (weave(3, 600, period=30) - 120)
    result = inspect(web, background="none")
    assert any(box.height >= 570 for box in holding(result, 500, 800))


@pytest.mark.parametrize("background", BACKGROUNDS)
@pytest.mark.parametrize("seed", range(6))
def test_points_never_fall_as_a_flaw_grows_in_size_or_contrast(background, seed):
    chance, good = random.Random(f"{background} {seed}"), cloth(background, 2000)
    y, x = grid(2000)
    is_cloth = (inside_px(2000) >= 0) | (background == "none")
    left, stretch = chance.choice([EDGE, chance.randrange(EDGE, WIDTH - EDGE - 20)]), chance.choice([0.1, 1, 8])
    extreme = chance.choice([3, 255])

    def points_for(size_px, depth):
        flaw = is_cloth & (x >= left) & (x < left + max(24, size_px * stretch)) & (y >= 400) & (y < 400 + size_px)
        return points(inspect(np.where(flaw, good + depth * (extreme - good), good), background=background))

    by_size = [points_for(size_px, 1) for size_px in (24, 100, 300, 700, 1300)]
    by_contrast = [points_for(300, depth) for depth in (0, 0.5, 0.75, 1)]
    assert by_size == sorted(by_size) and by_size[0] >= 1 and by_size[-1] == 4
    assert by_contrast[0] == 0 < min(by_contrast[1:]) and by_contrast[-1] >= by_contrast[1]


@each_kind
def test_a_hole_is_what_shows_the_background(kind):
    web = cloth()
    web[disc(web, 400, 250, 70)], web[disc(web, 600, 750, 70)] = 255, 0
    assert [box.label for box in inspect(web, kind).defects] == ["hole", "stain"]


def test_a_faint_line_and_a_bar_that_fade_in_and_out_are_one_defect_each():
    web, (y, x) = cloth("none", 2600), grid(2600)
    web[(abs(x - 300) < 3) & (y < 1900) & (y % 600 < 300)] *= 0.7
    web[(abs(y - 2400) < 4) & (x % 400 < 200)] *= 0.7
    assert [box.label for box in inspect(web, background="none").defects] == ["warp", "weft"]


@pytest.mark.parametrize("change", ["half the light", "soft focus", "another weave"])
def test_a_hole_is_found_in_whatever_can_still_be_seen(change):
    web = cloth()
    if change == "another weave":
        web = np.where(inside_px(1024) >= 0, 120 + 3 * (weave(3, 1024, period=7) - 120), web)
    web[disc(web, 500, 500, 20)] = 255
    web = {"half the light": web / 2, "soft focus": cv2.GaussianBlur(web, (0, 0), 3)}.get(change, web)
    result = inspect(web)
    assert result.defects == holding(result, 500, 500) != []
    assert result.status == ("ok" if change == "half the light" else "wrong article")


@pytest.mark.parametrize("kind", ["texture", "bilateral", "imported"])
class TestHides:
    def test_a_good_hide_with_its_bay_has_no_defect(self, kind):
        assert hide_model(kind)[0].inspect(as_pixels(hide())).defects == []

    @pytest.mark.parametrize("radius", [30, 60, 150, 250])
    def test_belt_that_a_hide_encloses_is_one_hole(self, kind, radius):
        web = hide()
        web[disc(web, 512, 700, radius)] = 18
        (box,) = hide_model(kind)[0].inspect(as_pixels(web)).defects
        assert box.label == "hole" and abs(box.width - 2 * radius) <= 48 and abs(box.height - 2 * radius) <= 64

    @pytest.mark.parametrize("width", [16, 48, 80, 120])
    @pytest.mark.parametrize("along", [False, True])
    def test_a_wider_tear_is_still_a_hole(self, kind, width, along):
        web = hide()
        web[np.s_[:700, 450 : 450 + width] if along else np.s_[700 : 700 + width, :450]] = 18
        result = hide_model(kind)[0].inspect(as_pixels(web))
        assert "hole" in [box.label for box in holding(result, *((460, 500) if along else (300, 710)))]

    def test_a_bay_is_no_change_of_the_light(self, kind):
        web = hide()
        web[disc(web, 147, 800, 150)] = 18
        assert hide_model(kind)[0].inspect(as_pixels(web)).status == "ok"

    def test_the_rim_is_judged_all_round(self, kind):
        web, (y, x) = hide(), grid(1600)
        web[disc(web, 512, 235, 10) | (abs(y - 800) < (130 - x) * 0.35)] = 18
        web[disc(web, 920, 800, 10)] *= 0.5
        result = hide_model(kind)[0].inspect(as_pixels(web))
        assert [len(holding(result, *place)) for place in ((512, 235), (110, 800), (920, 800))] == [1, 1, 1]
        assert len(result.defects) == 3
