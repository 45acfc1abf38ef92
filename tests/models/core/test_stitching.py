from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from flawline_models.core.detector import BandStatus, BlindArea, Finding, Look
from flawline_models.core.stitching import BAR_GAP_PX, LINE_DRIFT_PX, LINE_GAP_LINES, Stitcher


def finding(x, y, width, height, score=2.0, look=Look.PLAIN, suspect=False):
    return Finding(x, y, width, height, score, x, y, look, suspect=suspect)


@st.composite
def findings_in_bands(draw):
    band, top = draw(st.integers(0, 12)), draw(st.integers(0, 31))
    size = draw(st.integers(1, 60)), draw(st.integers(1, 32 - top))
    look = draw(st.sampled_from([Look.PLAIN, Look.LINE])) if size[0] < 48 else Look.PLAIN
    return finding(draw(st.integers(0, 300)), band * 32 + top, *size, draw(st.floats(0.5, 3)), look)


def box(group):
    return group.left, group.top, group.right, group.bottom


def by_brute_force(findings, join):
    def near(a, b):
        across, along = max(a.x - b.x - b.width, b.x - a.x - a.width), max(a.y - b.y - b.height, b.y - a.y - a.height)
        both_bars = all(each.width >= max(48, 4 * each.height) for each in (a, b))
        both_lines = a.look is b.look is Look.LINE
        if both_lines and across <= LINE_DRIFT_PX and along <= LINE_GAP_LINES:
            return True
        return across <= (BAR_GAP_PX if both_bars else join[0]) and along <= join[1]

    _, labels = connected_components(np.array([[near(a, b) for a in findings] for b in findings]))
    groups = defaultdict(list)
    for label, found in zip(labels, findings, strict=True):
        groups[label].append((found.x, found.y, found.x + found.width, found.y + found.height, found.score))
    return sorted((*np.min(rows, 0)[:2], *np.max(rows, 0)[2:]) for rows in groups.values())


@given(
    st.lists(findings_in_bands(), min_size=1, max_size=30),
    st.tuples(st.integers(0, 40), st.integers(0, 40)),
    st.integers(1, 13),
)
def test_groups_are_the_connected_findings_however_the_web_is_cut(findings, join, bands):
    stitcher, groups = Stitcher(join), []
    for top in range(0, 13 * 32, bands * 32):
        for found in findings:
            if top <= found.y < top + bands * 32:
                stitcher.add(found)
        groups += stitcher.close(top + bands * 32)
    groups += stitcher.close(np.inf)
    assert sorted((*box(group), group.strongest.score) for group in groups) == by_brute_force(findings, join)


def test_a_blind_area_withdraws_only_what_is_suspect_throughout_and_runs_into_it():
    stitcher = Stitcher((8, 8))
    for x, top, suspect in ((100, 0, True), (100, 320, True), (200, 320, True), (300, 288, False), (300, 320, True)):
        stitcher.add(finding(x, top, 10, 32, suspect=suspect))
    stitcher.add(finding(900, 320, 10, 32, suspect=True))
    stitcher.withdraw(BlindArea(0, 0, 400, 352, BandStatus.DARK))
    assert [box(group)[:2] for group in stitcher.open] == [(100, 0), (300, 288), (900, 320)]


def test_a_break_parts_a_defect_only_in_the_camera_that_has_it():
    stitcher = Stitcher((8, 8))
    stitcher.add(finding(0, 22, 10, 10), "left")
    stitcher.add(finding(100, 22, 10, 10), "right")
    stitcher.cut(32, "left")
    stitcher.add(finding(0, 32, 10, 10), "left")
    stitcher.add(finding(100, 32, 10, 10), "right")
    assert sorted(map(box, stitcher.close(np.inf))) == [(0, 22, 10, 32), (0, 32, 10, 42), (100, 22, 110, 42)]


def test_a_running_defect_is_held_in_constant_memory():
    stitcher = Stitcher((8, 8))
    for band in range(5000):
        stitcher.add(finding(50, band * 32, 4, 32))
        assert not stitcher.close((band + 1) * 32)
    (group,) = stitcher.open
    assert group.bottom == 160_000 and len(group.frontier) == 1


def test_trying_findings_on_a_fork_leaves_the_stitcher_as_it_was():
    stitcher = Stitcher((8, 8))
    stitcher.add(finding(0, 0, 10, 32))
    assert box(stitcher.fork().add(finding(0, 32, 10, 32))) == (0, 0, 10, 64)
    assert [box(group) for group in stitcher.close(41)] == [(0, 0, 10, 32)]
