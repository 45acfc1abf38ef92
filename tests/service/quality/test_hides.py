import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawline.quality.hides import MIN_AREA_MM2, ROW_MM, HideFinder
from tests.service.stored_rolls import Mill, defect, oval_hides


@given(st.integers(0, 10_000), st.integers(1, 40))
def test_hides_are_the_connected_parts_of_the_belt_however_often_the_finder_is_asked(seed, step):
    cell_mm = 20
    belt = cv2.resize(np.random.default_rng(seed).random((12, 6)), (40, 120), interpolation=cv2.INTER_CUBIC) > 0.55
    finder, outlines = HideFinder(), []
    for row, cells in enumerate(belt):
        for first, last in ((0, 22), (18, 40)):  # Two cameras that overlap.
            edges = first + np.flatnonzero(np.diff(cells[first:last], prepend=False, append=False))
            finder.add(row * ROW_MM, ROW_MM, (edges.reshape(-1, 2) * cell_mm).tolist())
        if row % step == 0:
            outlines += finder.close((row + 1) * ROW_MM)
    outlines += finder.close(math.inf)
    parts = cv2.connectedComponentsWithStats(belt.astype(np.uint8), connectivity=4)[2][1:]
    expected = parts * [cell_mm, ROW_MM, cell_mm, ROW_MM, cell_mm * ROW_MM]
    assert sorted((o.across_mm, o.top_mm, o.width_mm, o.length_mm, o.area_mm2) for o in outlines) == sorted(
        tuple(part) for part in expected.tolist() if part[4] >= MIN_AREA_MM2
    )


def test_each_hide_gets_its_area_defects_usable_share_and_grade(tmp_path):
    grades = [{"name": "I", "max_defects": 0}, {"name": "II", "min_usable_percent": 90}]
    mill = Mill(tmp_path, grading={"hide_grades": grades})
    on_the_belt_beside_it = defect(205, 105)
    found = [on_the_belt_beside_it, defect(2900, 600, 160, 160), defect(4700, 450, 560, 460)]
    roll = mill.add_roll(found, 9000, gaps=[(7000, 7010)])
    mill.add_hides(roll, oval_hides(5))
    roll = mill.assess(roll)
    area_mm2 = math.pi * 800 * 600
    assert [graded.hide.area_mm2 for graded in roll.hides] == pytest.approx([area_mm2] * 5, rel=0.002)
    assert [graded.defects for graded in roll.hides[:3]] == [(), (2,), (3,)]
    usable = [100 * (1 - lost_mm2 / area_mm2) for lost_mm2 in (0, 200 * 200, 600 * 500)]
    assert [graded.usable_percent for graded in roll.hides[:3]] == pytest.approx(usable, abs=0.2)
    assert [(graded.grade, graded.reason) for graded in roll.hides] == [
        ("I", ""),
        ("II", ""),
        ("rejected", ""),
        ("not graded", "part of it was not inspected"),
        ("not graded", "it crosses an end of the roll"),
    ]
    assert roll.verdict == "by hide (1 I, 1 II, 1 rejected, 2 not graded)"
    (outline,) = roll.hides[0].outline_mm
    assert cv2.contourArea(outline.astype(np.float32)) == pytest.approx(area_mm2, rel=0.02)


def test_a_hide_that_began_in_the_roll_before_is_not_graded(tmp_path):
    mill = Mill(tmp_path)
    mill.add_hides(roll := mill.add_roll(), oval_hides(1))
    mill.execute("UPDATE hides SET along_mm = -300")
    assert mill.assess(roll).hide_grades == {"not graded": 1}
