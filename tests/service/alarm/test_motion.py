"""What the PLC has not said is unknown, and a gap is taken back only on evidence."""

import pytest

from flawline.ipc.messages import NewRoll
from flawline.store.records import Stretch
from flawline_drivers.plc.base import Fault
from tests.service.alarm.helpers import CONFIG, DrivenLine

TRIGGERED = CONFIG + '[plc]\ndriver = "modbus"'
FREE = TRIGGERED.replace('"simulated"', '"genicam"\nspeed_mm_s = 100')
STOPS = FREE.replace("speed_mm_s", "stops_with_machine = true\nspeed_mm_s")
ENCODER = TRIGGERED.replace('"simulated"', '"genicam"')
SCANS = {"top_speed_mm_s": 300.0}


def running(text=TRIGGERED, camera=None, **levels):
    driven = DrivenLine(text, camera=camera)
    driven.wait(**levels)
    assert driven.feed(320, seconds=3).inspection_ok
    return driven


def gaps(driven):
    return [(each.roll_id, each.passed_mm) for each in driven.stored(Stretch) if each.unknown_length]


@pytest.mark.parametrize(
    "levels", [{}, {"speed_mm_s": 0}, {"speed_mm_s": -5}, {"speed_mm_s": -5, "machine_running": False}]
)
def test_a_silent_camera_is_not_ok_until_lines_come_again(levels):
    driven = running(**levels)
    signals = driven.wait(60)
    assert (signals.fault, signals.inspection_ok, gaps(driven)) == (Fault.MOTION_UNKNOWN, False, [(1, None)])
    assert driven.feed(32).inspection_ok and gaps(driven) == []


def test_with_no_running_signal_a_stop_of_the_loom_is_a_fault_but_no_gap():
    driven = running(CONFIG)
    assert (driven.wait(60).fault, gaps(driven)) == (Fault.MOTION_UNKNOWN, [])


@pytest.mark.parametrize(("seconds", "left"), [(6, []), (60, [(1, None)])])
def test_a_machine_that_runs_for_long_with_no_lines_leaves_a_gap(seconds, left):
    driven = running(machine_running=True)
    assert driven.wait(seconds).fault is Fault.NO_LINES
    assert driven.feed(32).inspection_ok and gaps(driven) == left


@pytest.mark.parametrize("before", [True, False])
@pytest.mark.parametrize("after", [True, False])
@pytest.mark.parametrize("told_at_once", [True, False])
def test_after_a_restart_of_the_alarm_the_camera_keeps_its_speed_and_a_change_is_a_gap(before, after, told_at_once):
    driven = running(STOPS, SCANS, machine_running=True)
    driven.wait(machine_running=before)
    driven = driven.restarted()
    if not told_at_once:
        assert not driven.wait(0.1).inspection_ok and driven.wait(3).fault is Fault.MOTION_UNKNOWN
        assert (driven.orders.speed_mm_s, gaps(driven)) == (100 * before, [(1, None)])
    driven.wait(machine_running=after)
    assert driven.feed(32).inspection_ok and gaps(driven) == [(1, None)] * (before != after)


def test_a_speed_that_was_in_use_is_missed_after_a_restart_and_its_zero_counts():
    driven = running(FREE, SCANS, speed_mm_s=80).restarted()
    assert driven.wait(5).fault is Fault.MOTION_UNKNOWN
    assert driven.wait(5, speed_mm_s=0).inspection_ok and driven.orders.speed_mm_s == 0


def test_the_zeros_of_a_plc_that_knows_no_speed_do_not_stop_the_camera():
    assert running(FREE, SCANS, speed_mm_s=0).report().speed_mm_s == 100


@pytest.mark.parametrize("speed_mm_s", [-50, 301, 6.5e6])
def test_a_speed_that_the_camera_cannot_follow_is_refused_and_leaves_a_gap(speed_mm_s):
    driven = running(FREE, SCANS, speed_mm_s=80)
    assert (driven.wait(speed_mm_s=speed_mm_s).fault, driven.orders.speed_mm_s) == (Fault.SPEED_REFUSED, 80)
    driven.wait(speed_mm_s=80)
    assert driven.feed(32).inspection_ok and gaps(driven) == [(1, None)]


@pytest.mark.parametrize(
    ("before", "seconds", "after", "is_empty"),
    [
        (False, 20, False, True),
        (False, 3600, False, False),
        (True, 20, False, False),
        (False, 20, True, False),
        (True, 2, True, False),
        (False, 20, None, False),
    ],
)
def test_a_restart_leaves_no_gap_only_if_it_was_short_and_at_standstill(before, seconds, after, is_empty):
    driven = running(machine_running=True)
    driven.wait(5 * (not before), machine_running=before)
    driven = driven.restarted(seconds, whole=True)
    driven.wait(machine_running=after)
    driven.feed(32)
    assert gaps(driven) == ([] if is_empty else [(1, None)])


@pytest.mark.parametrize(("has_run", "fault"), [(False, Fault.NO_LINES), (True, Fault.MOTION_UNKNOWN)])
def test_a_running_signal_of_0_does_not_outweigh_a_speed(has_run, fault):
    driven = running(machine_running=has_run, speed_mm_s=500)
    assert driven.wait(60, machine_running=False).fault is fault


@pytest.mark.parametrize(("has_run", "fault"), [(False, Fault.MOTION_UNKNOWN), (True, Fault.NONE)])
def test_the_zeros_of_a_plc_that_knows_no_motion_are_no_standstill(has_run, fault):
    driven = running(ENCODER, machine_running=has_run)
    driven.wait(machine_running=False)
    driven.feed(320, seconds=20)
    assert driven.wait(60).fault is fault


@pytest.mark.parametrize(("seconds", "left"), [(0.1, [(1, None)]), (5, [])])
def test_web_that_is_jogged_up_to_a_restart_does_not_stand_still(seconds, left):
    driven = running(ENCODER, machine_running=True)
    driven.wait(5, machine_running=False)
    driven.feed(32)
    driven.wait(seconds)
    driven = driven.restarted(20, whole=True)
    driven.wait(machine_running=False)
    assert gaps(driven) == left


def test_a_short_silence_at_speed_is_a_gap():
    driven = running(machine_running=True, speed_mm_s=1000)
    driven.wait(6)
    driven.feed(32)
    assert gaps(driven) == [(1, None)]


@pytest.mark.parametrize(("seconds", "left"), [(0.1, []), (6, [(1, None)])])
def test_one_wrong_speed_at_standstill_leaves_no_gap(seconds, left):
    driven = running(FREE, SCANS, speed_mm_s=80)
    driven.wait(5, speed_mm_s=0)
    driven.wait(seconds, speed_mm_s=-3)
    driven.wait(speed_mm_s=0)
    assert gaps(driven) == left


def test_after_a_restart_the_camera_keeps_its_last_speed_until_the_plc_gives_one():
    driven = running(FREE, SCANS, speed_mm_s=250).restarted()
    assert (driven.wait(30, machine_running=True).fault, driven.orders.speed_mm_s) == (Fault.MOTION_UNKNOWN, 250)


def test_a_speed_that_was_in_use_can_be_switched_off():
    driven = running(FREE, SCANS, speed_mm_s=80)
    driven.text += "\nuse_speed = false"
    driven = driven.restarted(whole=True)
    driven.wait(speed_mm_s=0)
    assert driven.feed(32).inspection_ok and driven.orders.speed_mm_s == 100


def test_a_speed_that_stays_set_is_a_standstill_for_a_camera_that_stops_with_the_machine():
    driven = running(STOPS, SCANS, machine_running=True, speed_mm_s=80)
    driven.wait(5, machine_running=False)
    driven = driven.restarted()
    assert driven.wait(machine_running=False, speed_mm_s=80).inspection_ok and gaps(driven) == []


def test_a_night_between_two_rolls_is_no_gap():
    driven = running(machine_running=True)
    driven.wait(machine_running=False)
    driven.line.handle_command(NewRoll(), driven.now_s, driven.now_s)
    driven.wait(20)
    driven = driven.restarted(40_000, whole=True)
    assert gaps(driven) == [(2, None)]
    driven.wait(machine_running=False)
    assert gaps(driven) == []


def test_a_gap_that_goes_on_belongs_to_the_next_roll_too():
    driven = running(machine_running=True)
    driven.wait(30)
    driven.line.handle_command(NewRoll(), driven.now_s, driven.now_s)
    driven.wait(30)
    driven.feed(32)
    assert gaps(driven) == [(1, None), (2, None)]


def test_a_roll_that_is_ended_while_the_service_is_down_keeps_the_gap():
    driven = running().restarted(600, whole=True, new_roll=True)
    driven.feed(32)
    assert gaps(driven) == [(1, None)]


@pytest.mark.parametrize(
    ("origin_mm", "left"), [(50_320, []), (50_360, [(1, 40)]), (3, [(1, None)]), (90_000, [(1, None)])]
)
def test_the_encoder_tells_what_passed_unless_it_may_have_been_reset(origin_mm, left):
    driven = running(camera={"encoder_origin_mm": 50_000}).restarted(3600, whole=True, camera={})
    driven.wait(1)
    driven = driven.restarted(3600, whole=True, camera={"encoder_origin_mm": origin_mm})
    driven.feed(32)
    assert gaps(driven) == left
