"""The cloth is not blamed for the camera, and what the camera could not see is counted."""

import random

import numpy as np
import pytest

from flawline_models.core.detector import BandStatus
from tests.models.material.webs import (
    BACKGROUNDS,
    EDGE,
    KINDS,
    WIDTH,
    as_pixels,
    causes,
    cloth,
    disc,
    grid,
    hide,
    hide_model,
    holding,
    inside_px,
    inspect,
)

CLOTH_PX = WIDTH - 2 * EDGE
each_kind = pytest.mark.parametrize("kind", KINDS)
each_background = pytest.mark.parametrize("background", BACKGROUNDS)


@each_background
@pytest.mark.parametrize(
    ("columns", "start"), [((680, WIDTH), 0), ((680, WIDTH), 600), ((0, 340), 600), ((380, 640), 0), ((380, 640), 600)]
)
def test_a_dark_part_of_the_width_is_not_inspected_and_no_defect(background, columns, start):
    web = cloth(background, 3000)
    web[start:, slice(*columns)] *= 0.05
    result = inspect(web, background=background)
    first, end = (0, WIDTH) if background == "none" else (EDGE, WIDTH - EDGE)
    dark_share = (min(columns[1], end) - max(columns[0], first)) / (end - first) * (1 - start / 3000)
    assert (result.status, result.defects) == ("dark", [])
    assert dark_share <= 1 - result.inspected_share <= dark_share + 0.25


@each_kind
def test_a_lamp_segment_that_only_dims_is_the_cameras_fault_too_and_the_rest_is_judged(kind):
    web = cloth(lines=2000)
    web[disc(web, 300, 1500, 12)] = 255
    web[600:, 640:] *= 0.6
    result = inspect(web, kind)
    assert result.defects == holding(result, 300, 1500) != [] and result.inspected_share < 0.8


def test_a_covered_side_is_noticed_in_a_short_picture():
    web = cloth(lines=160)
    web[:, 680:] = 0
    assert inspect(web).status == "dark"


def test_a_dark_stripe_in_the_cloth_that_ends_is_a_defect_however_straight():
    web = cloth(lines=3000)
    web[400:2600, 380:640] *= 0.05
    (box,) = holding(inspect(web), 500, 1500)
    assert box.height >= 2150


@each_kind
@each_background
def test_a_step_of_the_light_is_no_defect(kind, background):
    web = cloth(background)
    web[510:] *= 0.8
    result = inspect(web, kind, background)
    assert (result.defects, causes(result)) == ([], {"LIGHT_STEP"})
    assert result.inspected_share > (0.4 if kind == "imported" else 0.75), "that network goes by the absolute level"


@pytest.mark.parametrize("background", ["backlight", "dark roller"])
def test_the_same_step_in_the_cloth_alone_is_a_defect(background):
    web = cloth(background)
    web[(inside_px(1024) >= 0) & (grid(1024)[0] >= 510)] *= 0.8
    result = inspect(web, background=background)
    assert holding(result, 500, 510) and not result.blind_areas


@each_background
@pytest.mark.parametrize("pixels", [900, 4 * WIDTH + 300])
def test_lost_packets_are_a_gap_and_no_defect(background, pixels):
    web = cloth(background)
    web.ravel()[500 * WIDTH + 60 :][:pixels] = 0
    result = inspect(web, background=background)
    assert (result.defects, causes(result)) == ([], {"LOST_PACKETS"})


@pytest.mark.parametrize("lines", [2, 6])
def test_a_thin_black_bar_that_spares_the_backlight_is_a_defect(lines):
    web = cloth()
    web[500 : 500 + lines, EDGE:-EDGE] = 0
    result = inspect(web)
    assert holding(result, 500, 503) and not result.blind_areas


@each_background
@pytest.mark.parametrize("start", [0, 300])
def test_a_dead_pixel_is_a_blind_column_and_no_defect(background, start):
    web = cloth(background)
    web[start:, 500:502] = 0
    result = inspect(web, background=background)
    assert (result.status, result.defects, causes(result)) == ("ok", [], {"DEAD_PIXELS"})
    assert all(area.x <= 500 < area.x + area.width for area in result.blind_areas)


@pytest.mark.parametrize("rows", [slice(1500, 1512), slice(1500, 1600)])
def test_a_flaw_that_crosses_a_dead_pixel_is_the_only_defect(rows):
    web = cloth(lines=2500)
    web[rows, EDGE:-EDGE] *= 0.5
    web[:, 500:502] = 0
    assert {box.y // 200 for box in inspect(web).defects} == {7}


def test_a_dead_pixel_is_charged_to_no_hide():
    web = np.vstack([hide(), hide(seed=10)])
    web[:, 500:502] = 0
    result = hide_model()[0].inspect(as_pixels(web))
    assert result.defects == [] and "DEAD_PIXELS" in causes(result)


def test_a_black_line_that_wanders_with_the_cloth_is_no_dead_pixel():
    web, (y, x) = cloth(lines=2500, wander_px=10), grid(2500)
    web[(abs(x - 10 * np.sin(y / 300) - 500) < 4) & (y > 500)] = 3
    (box,) = inspect(web).defects
    assert box.height >= 2000


@pytest.mark.parametrize("x", [440, 500, 560])
def test_a_hole_just_beyond_a_blind_area_is_found(x):
    web = cloth("dark roller", 2048)
    web[disc(web, x, 1500, 30)] = 18
    web[400:, :300] *= 0.05
    assert holding(inspect(web, background="dark roller"), x, 1500)


def test_more_light_is_no_defect_before_a_backlight_that_is_white_already():
    web = cloth()
    web[510:] *= 1.2
    result = inspect(web)
    assert (result.defects, causes(result)) == ([], {"LIGHT_STEP"})


def dark_line(web, wander_px):
    y, x = grid(len(web))
    return web * (1 - 0.5 * np.exp(-(((x - 500 - wander_px * np.sin(y / 300)) / 5) ** 2)))


@each_kind
def test_a_line_that_keeps_its_column_while_the_cloth_wanders_is_dirt_and_hides_no_hole(kind):
    web = cloth(lines=2000, wander_px=15)
    web[disc(web, 500, 1500, 40)] = 255
    result = inspect(dark_line(web, 0), kind)
    assert [box.label for box in result.defects] == ["hole"] and causes(result) == {"DIRTY_LENS"}


@pytest.mark.parametrize("wander_px", [0, 15])
def test_a_line_that_keeps_its_place_in_the_cloth_is_a_defect(wander_px):
    result = inspect(dark_line(cloth(lines=2000, wander_px=wander_px), wander_px))
    assert [(box.label, box.height) for box in result.defects] == [("warp", 2000)] and not result.blind_areas


def troubled_web(seed, background):
    """Cloth with a few flaws and faults of the camera, anywhere."""
    chance = random.Random(seed)
    web = cloth(background, 2777, wander_px=chance.choice([0, 15]))
    for _ in range(4):
        top, left = chance.randrange(2700), chance.choice([0, chance.randrange(WIDTH - 3)])
        lines, columns = chance.choice([5, 60, 400, 3000]), chance.choice([2, 40, 400, WIDTH])
        web[top : top + lines, left : left + columns] *= chance.choice([0, 0.05, 0.5, 0.8, 9])
    return web


@each_background
@pytest.mark.parametrize("seed", range(8))
def test_cuts_change_nothing_and_judged_plus_unjudged_area_is_the_whole(background, seed):
    web, kind = troubled_web(seed, background), "bilateral" if seed % 4 == 3 else "texture"
    whole = inspect(web, kind, background, 4096)
    for strip_lines in (32, 480):
        cut = inspect(web, kind, background, strip_lines)
        assert (cut.defects, cut.inspected_share) == (whole.defects, pytest.approx(whole.inspected_share))
    unjudged = np.zeros(web.shape, bool)
    for area in whole.blind_areas:
        unjudged[round(area.y) : round(area.y + area.height), round(area.x) : round(area.x + area.width)] = True
    on_cloth = unjudged if background == "none" else unjudged[:, EDGE:-EDGE]
    assert whole.inspected_share + on_cloth.mean() == pytest.approx(1, abs=0.03)
    assert BandStatus.OK not in {area.cause for area in whole.blind_areas}
