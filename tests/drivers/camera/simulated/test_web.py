from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flawline_drivers.camera.base import Lamp
from flawline_drivers.camera.settings import DefectKind, SimulatedSettings
from flawline_drivers.camera.simulated.web import SimulatedWeb
from tests.drivers.camera.helpers import to_the_end

MATERIALS = ["weave", "leather"]


def web(lamps=None, **keys):
    return SimulatedWeb(SimulatedSettings(**{"width_px": 400} | keys), lamps and (lambda: lamps))


@pytest.mark.parametrize("material", MATERIALS)
@settings(max_examples=15)
@given(first=st.sampled_from([0, 777, 10**10]), cuts=st.sets(st.integers(1, 599), max_size=5), colour=st.booleans())
def test_any_cut_gives_the_same_web(material, first, cuts, colour):
    roll = web(material=material, colour=colour, defects_per_m=20, edges_mm=(5, 75), roller_mm=60)
    bounds = [0, *sorted(cuts), 600]
    pieces = [(first + start, count) for start, count in zip(bounds, np.diff(bounds).tolist(), strict=False)]
    assert np.array_equal(np.concatenate([roll.lines(*piece) for piece in pieces]), roll.lines(first, 600))
    assert {box for piece in pieces for box in roll.planted(*piece)} == set(roll.planted(first, 600))


@pytest.mark.parametrize("edges_mm", [None, (10, 130)])
def test_two_cameras_with_one_seed_see_one_web(edges_mm):
    left, right = (web(offset_mm=at, falloff=0, defects_per_m=20, edges_mm=edges_mm) for at in (0, 50))
    assert any(box.x + box.width > 260 for box in left.planted(0, 3000))
    assert abs(left.lines(0, 3000)[:, 250:].astype(int) - right.lines(0, 3000)[:, :150]).max() <= 1


@pytest.mark.parametrize("material", MATERIALS)
def test_the_web_never_repeats(material):
    def column(seed):
        return web(material=material, defects_per_m=0, seed=seed, width_px=64).lines(0, 20_000)

    assert len(np.unique(np.concatenate([column(0), column(1)]), axis=0)) == 40_000


@pytest.mark.parametrize("kind", get_args(DefectKind))
def test_defects_lie_in_their_boxes_and_fill_them(kind):
    marked = web(defects=[kind], defects_per_m=0.5, colour=True)
    changed = (marked.lines(0, 12_000) != web(defects_per_m=0, colour=True).lines(0, 12_000)).any(axis=2)
    boxes = marked.planted(0, 12_000)
    assert {box.kind for box in boxes} == {kind}
    rows, columns = np.nonzero(changed[: boxes[0].y + boxes[0].height])
    assert np.ptp(rows) + 1 >= 0.7 * boxes[0].height and np.ptp(columns) + 1 >= 0.7 * boxes[0].width
    for box in boxes:
        changed[box.y : box.y + box.height, box.x : box.x + box.width] = False
    assert not changed.any()


def test_a_roller_marks_one_place_once_a_turn():
    marks = web(defects_per_m=0, roller_mm=200).planted(0, 5000)
    assert [(mark.x - marks[0].x, mark.y) for mark in marks] == [(0, 500 + 1000 * turn) for turn in range(5)]


def test_hides_have_gaps_between_them_and_defects_only_on_them():
    keys = {"material": "leather", "edges_mm": (5, 75), "hide_mm": 200}
    on_hide = web(defects_per_m=0, **keys).lines(0, 6000) > 45
    assert (np.diff(on_hide.any(axis=1).astype(int)) == 1).sum() == 5
    boxes = web(defects_per_m=20, **keys).planted(0, 5900)
    assert len(boxes) > 5
    assert all(on_hide[box.y : box.y + box.height, box.x : box.x + box.width].all() for box in boxes)


def test_axial_light_hides_a_dent_and_off_axis_light_shows_it():
    def contrast(lamps):
        dented, flat = (web(lamps, defects=["dent"], defects_per_m=count).lines(0, 5000) for count in (1, 0))
        return abs(dented / flat - 1).max()

    assert contrast([Lamp(0, 0.6)]) < 0.06
    assert contrast([Lamp(60, 1)]) > 0.35


def test_brightness_follows_the_lamps():
    dark, half, full = (web([Lamp(30, level)]).lines(0, 100).mean() for level in (0, 0.4, 0.8))
    assert dark < 4
    assert (full - dark) / (half - dark) == pytest.approx(2, rel=0.01)


def test_the_camera_plays_the_web_from_where_it_left_off_to_its_end():
    roll = web(length_m=0.5)
    frames = to_the_end(roll.settings, resume_line=300)
    assert np.array_equal(np.concatenate([frame.pixels for frame in frames]), roll.lines(300, 2200))
    assert not any(frame.break_after for frame in frames)
