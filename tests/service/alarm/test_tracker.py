from itertools import count

import pytest

from flawline.alarm.tracker import Tracker, WebFinding


@pytest.fixture
def tracker():
    made = Tracker((1.0, 1.0), count(1).__next__)
    made.configure(join_px=(4, 4), min_size_mm=0)
    return made


def seen(x, y, width=5, height=5, score=2.0):
    return WebFinding(x, y, width, height, score, 0, 0, camera="main")


def told(tracker, horizon):
    return [(number, state, group.top, group.bottom) for number, (state, group) in tracker.settle(horizon).items()]


def test_a_long_defect_is_told_when_first_seen_and_keeps_its_id(tracker):
    tracker.add_final("main", [seen(0, 0, height=32)])
    assert told(tracker, 32) == [(1, "open", 0, 32)]
    tracker.add_final("main", [seen(0, 32, height=10, score=0.7)])
    assert told(tracker, 64) == [(1, "final", 0, 42)]


def test_the_final_verdict_confirms_or_withdraws_a_provisional_one(tracker):
    tracker.set_provisional("main", [seen(0, 10), seen(100, 10)])
    assert told(tracker, 0) == [(1, "provisional", 10, 15), (2, "provisional", 10, 15)]
    tracker.add_final("main", [seen(101, 11)])
    tracker.set_provisional("main", [])
    assert told(tracker, 32) == [(2, "final", 11, 16), (1, "withdrawn", 10, 15)]


def test_a_provisional_verdict_stands_if_no_final_one_can_come(tracker):
    tracker.set_provisional("main", [seen(0, 10)])
    tracker.settle(0)
    tracker.keep_provisional("main")
    assert told(tracker, 32) == [(1, "final", 10, 15)]


def test_two_defects_that_meet_become_the_first(tracker):
    tracker.add_final("main", [seen(0, 0, height=32), seen(50, 0, height=32)])
    tracker.settle(32)
    tracker.add_final("main", [seen(0, 32, width=55)])
    assert told(tracker, 64) == [(1, "final", 0, 37), (2, "merged", 0, 32)]


def test_weak_and_small_findings_are_no_defects(tracker):
    tracker.configure(join_px=(4, 4), min_size_mm=6)
    tracker.add_final("main", [seen(0, 0, width=20, score=0.9), seen(100, 0), seen(200, 0, width=6)])
    assert [group.left for _, group in tracker.settle(32).values()] == [200]
