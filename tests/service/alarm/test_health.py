import pytest

from flawline.alarm.health import HOLD_S, LATE_S, NO_LINES_S, SILENT_S, START_S, Condition, Health
from flawline.alarm.motion import CameraMotion
from flawline.reasons import NOT_INSPECTED, Reason
from flawline.store.records import Motion
from flawline_drivers.plc.base import Fault
from tests.service.alarm.helpers import camera_status


@pytest.fixture
def health():
    """Its camera has run well until second 100."""
    made = Health({"main": 0.5})
    made.begin_startup(99.0)
    made.note_camera(camera_status(), 99.0)
    assert condition_at(made, 100.0).fault is Fault.NONE
    return made


def condition_at(health, now_s, *, workers=1, motion=Motion.RUNNING, others=(), **status):
    health.note_camera(camera_status(**{"captured": round(now_s * 10)} | status), now_s)
    health.update(now_s, workers=workers, motions={"main": CameraMotion(motion)}, others=others)
    return health.condition


def test_it_is_starting_until_the_camera_runs_or_its_time_is_up():
    health = Health({"main": 0.5})
    health.begin_startup(0.0)
    early, late = (condition_at(health, at_s, phase="opening") for at_s in (START_S - 1, START_S + 1))
    assert (early.fault, late.fault) == (Fault.STARTING, Fault.CAMERA)
    assert not early.inspection_ok and not late.inspection_ok


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"workers": 0}, Fault.NO_WORKER),
        ({"fault": "unplugged"}, Fault.CAMERA),
        ({"light_fault": "no answer"}, Fault.LIGHT),
        ({"delay_s": LATE_S + 0.1}, Fault.OVERLOAD),
        ({"phase": "draining"}, Fault.SERVICE),
    ],
)
def test_a_fault_drops_inspection_ok_for_as_long_as_it_lasts(health, keys, fault):
    during = condition_at(health, 101.0, **keys)
    assert (during.fault, during.inspection_ok) == (fault, False)
    assert condition_at(health, 102.0) == Condition(Fault.NONE, "")


def test_a_silent_camera_is_a_fault(health):
    health.update(100.0 + SILENT_S, workers=1, motions={"main": CameraMotion(Motion.RUNNING)})
    assert health.condition == Condition(Fault.CAMERA, "camera 'main' is not running")


def test_a_cameras_error_stands_while_it_opens_again(health):
    condition_at(health, 101.0, fault="unplugged")
    assert "unplugged" in condition_at(health, 102.0, session="second", phase="opening").text


def test_no_lines_are_a_fault_only_after_the_machine_has_run_for_a_while(health):
    scans = [(110.0, Motion.STILL), *((110.0 + NO_LINES_S + late_s, Motion.RUNNING) for late_s in (-0.1, 0.1))]
    faults = [condition_at(health, at_s, motion=runs, captured=1000).fault for at_s, runs in scans]
    assert faults == [Fault.NONE, Fault.NONE, Fault.NO_LINES]


@pytest.mark.parametrize("reason", [each for each in NOT_INSPECTED if each is not Reason.MOTION_UNKNOWN])
def test_lines_that_were_not_inspected_hold_a_fault_for_a_slow_plc(health, reason):
    health.note_not_inspected("main", reason, 100.0)
    assert not condition_at(health, 100.0 + HOLD_S - 0.1).inspection_ok
    assert condition_at(health, 100.0 + HOLD_S).inspection_ok


def test_a_full_disk_leaves_inspection_ok_and_gives_way_to_a_worse_fault(health):
    disk = Condition(Fault.STORE, "the disk is full")
    assert condition_at(health, 101.0, others=[disk]) == disk and disk.inspection_ok
    health.note_not_inspected("main", Reason.DARK, 101.0)
    assert condition_at(health, 102.0, others=[disk]).fault is Fault.LIGHT


def test_the_speed_is_measured_from_the_lines_captured(health):
    condition_at(health, 102.0, captured=1400)
    assert health.camera_view("main", {}, {}, 102.0).speed_mm_s == 100
