import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawline_drivers.plc.base import Fault, Outputs
from flawline_drivers.plc.modbus.registers import ADDRESSED
from flawline_drivers.plc.motion_levels import STANDSTILL_S
from flawline_drivers.plc.presses import PressDetector
from flawline_drivers.plc.process_image import QUEUE_BOXES, ProcessImage
from flawline_drivers.plc.signals import SIGNALS, register_map
from tests.drivers.plc.helpers import RUNNING, box
from tests.needs import ROOT

BY_NAME = {signal.name: signal for signal in SIGNALS}


def test_the_manual_holds_the_register_map_and_every_fault_code():
    manual = (ROOT / "docs/plc.md").read_text(encoding="utf-8")
    assert register_map() in manual, "paste the output of python -m flawline_drivers.plc.signals"
    assert all(f"| {fault.value} | {fault.name} |" in manual for fault in Fault)


def test_the_process_image_has_every_signal_and_no_two_share_a_register():
    assert ProcessImage().read(0).keys() == BY_NAME.keys()
    used = [address + word for address, signal in ADDRESSED.items() for word in range(signal.words)]
    assert len(used) == len(set(used))


@pytest.mark.parametrize(
    ("script", "presses"),
    [
        ("a0 a1 a1 a1 a0 a1 a0", 2),  # a cyclic PLC
        ("a1 a1 a1 wait a1 a0", 0),  # held across our restart
        ("a0 a1 a1 wait b1 b1 b1 a-", 1),  # held across a broken connection
        ("a1 a- wait b1 b-", 2),  # one-off writes
        ("a1 a0 a1 a0", 2),  # a PLC that writes on change
        ("a1 wait", 1),  # one write on a connection that stays open
        ("a0 a0 b1 a0 b- a0", 1),  # a one-off write beside a cyclic PLC
        ("a0 a- b1 b- c1 c- d1 d- e0 e- f1 f-", 2),  # a connection for each cycle
    ],
)
def test_presses(script, presses):
    detector, now_s, counted = PressDetector(), 0.0, 0
    for step in script.split():
        now_s += 2 if step == "wait" else 0.05
        if step[1] == "-":
            detector.disconnect(step[0])
        elif step != "wait":
            detector.write(step[1] == "1", step[0], now_s)
        counted += bool(detector.take_press(now_s))
    assert counted == presses


@given(st.integers(65000, 65535), st.lists(st.integers(0, 400), max_size=8))
def test_a_slow_scan_sees_each_box_whole_or_counts_it_as_dropped(first, bursts):
    image, sequence, taken = ProcessImage(), first, []

    def take():
        values = image.read(0)
        taken.append(values["box_defect_id"] - 100000)
        assert values["box_sequence"] == (taken[-1] - 1) % 65535 + 1
        for written in (values["box_sequence"] + 1, values["box_sequence"], values["box_sequence"]):
            image.write("box_taken", written, "plc", 0)

    for burst in bursts:
        before = image.read(0)
        for _ in range(burst):
            image.report(box(sequence))
            sequence += 1
        assert image.read(0)["boxes_waiting"] <= QUEUE_BOXES
        if before["box_ready"]:
            assert image.read(0)["box_defect_id"] == before["box_defect_id"]
            take()
    while image.read(0)["box_ready"]:
        take()
    assert taken == sorted(set(taken))
    assert len(taken) + image.read(0)["box_overflows"] == sequence - first
    assert image.exchange(RUNNING, 0).boxes_taken == (sequence - 1 if taken else 0)


def test_the_heartbeat_is_slow_however_fast_the_line_exchanges():
    image, bits = ProcessImage(), []
    for step in range(5000):
        image.exchange(Outputs(marker=step % 1000 == 7), step / 1000)
        bits.append(image.read(step / 1000)["heartbeat_bit"])
    assert 49 <= image.read(5)["heartbeat"] <= 50
    assert sum(map(bool.__ne__, bits, bits[1:], strict=False)) == 5
    assert image.read(5)["marker_count"] == 5


def test_a_plc_that_goes_away_is_noticed_and_the_machine_still_counts_as_running():
    image = ProcessImage()
    image.note_contact(100)
    image.write("machine_running", 1, "plc", 100)
    image.disconnect("plc")
    assert image.exchange(RUNNING, 101).connected
    inputs = image.exchange(RUNNING, 110)
    assert inputs.machine_running and not inputs.connected


def test_motion_is_unknown_until_it_is_written_and_a_standstill_needs_a_plc_that_talks():
    image = ProcessImage()
    assert image.exchange(RUNNING, 0).machine_running is None
    image.write("machine_running", 0, "plc", 1)
    image.note_contact(100)
    assert image.exchange(RUNNING, 100 + STANDSTILL_S).machine_running is False
    assert image.exchange(RUNNING, 101 + STANDSTILL_S).machine_running is None


@pytest.mark.parametrize(("writes", "silent_s"), [(1, 31), (20, 4)])
def test_a_display_does_not_keep_the_standstill_of_a_silent_plc_alive(writes, silent_s):
    image = ProcessImage()
    for now_s in range(1 - writes, 1):
        image.write("machine_running", 0, "connection", now_s, "plc")
    image.note_contact(silent_s - 2, "display")
    assert image.exchange(RUNNING, silent_s - 2).machine_running is False
    assert image.exchange(RUNNING, silent_s).machine_running is None


def test_a_press_on_another_connection_carries_the_stop_that_was_last_read():
    image = ProcessImage()
    image.exchange(Outputs(stop_number=4), 10)
    image.read(10, "reading")
    image.exchange(Outputs(stop_number=5), 10.01)
    for level in (0, 1):
        image.write("acknowledge", level, "writing", 10.02)
    assert image.exchange(Outputs(stop_number=5), 10.03).stop_seen == 4


def test_a_late_press_carries_the_stop_that_stood_when_it_was_written():
    image = ProcessImage()
    image.exchange(Outputs(stop_number=4), 10)
    image.write("acknowledge", 1, "mbpoll", 10)
    image.exchange(Outputs(stop_number=5), 10.5)
    assert image.exchange(Outputs(stop_number=5), 11.5).stop_seen == 4


def test_a_request_for_an_article_that_is_only_pulsed_is_not_lost():
    image = ProcessImage()
    for number in (7, 0):
        image.write("article_request", number, "plc", 0)
    assert [image.exchange(RUNNING, 0).article_number for _ in range(3)] == [7, 0, None]


def test_a_withdrawn_box_is_marked_wherever_it_shows():
    image = ProcessImage()
    for sequence in (1, 2):
        image.report(box(sequence))
    image.withdraw(box(2).defect_id)
    values = image.read(0)
    assert (values["box_withdrawn"], values["newest_withdrawn"], values["withdrawn_defect_id"]) == (False, True, 100002)
    image.write("box_taken", 1, "plc", 0)
    assert image.read(0)["box_withdrawn"]
