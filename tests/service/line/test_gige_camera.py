"""A GigE Vision camera under `flawline run`. benchmarks/gige.py times the same events."""

import time
from contextlib import ExitStack

from pymodbus.client import ModbusTcpClient

from flawline_drivers.plc.base import Fault
from tests.drivers.camera.genicam.gige_rig import RigCamera, isolated
from tests.service.line import gige_line as events
from tests.service.line.gige_line import LOOM_RATE_HZ, gige_line
from tests.service.running import WIDTH_PX, simulated_web, wait_until

HOLE = (300, 100, 8)
UNKNOWN_GAPS = "SELECT * FROM stretches WHERE unknown_length"


def good_web():
    return simulated_web(defects_per_m=0).lines(0, 8192)


@isolated
def test_a_loom_stops_just_after_a_hole_and_then_its_camera_loses_packets(tmp_path):
    web = events.with_holes(good_web(), [HOLE])
    with RigCamera(tmp_path, web) as rig, gige_line(tmp_path, WIDTH_PX, LOOM_RATE_HZ) as line:
        events.hole_on_the_loom(line, rig, HOLE, stop=True)
        events.stopped_loom(line)
        fates, _ = events.packet_loss(line, rig, 1000, 1500, loss=0.01)
    assert fates["inspected"] > fates["lost frame"] > 0


@isolated
def test_a_free_running_camera_counts_lines_only_while_the_machine_runs(tmp_path):
    line = gige_line(tmp_path, WIDTH_PX, 1000, triggered=False, stops_with_machine=True)
    with RigCamera(tmp_path, good_web()) as rig, line:
        rig.weave(1000)
        line.wait_for(lambda now: now.fault is Fault.MOTION_UNKNOWN)
        events.stand_still(line)
        time.sleep(0.5)
        assert line.wait_for(lambda now: now.inspection_ok).position_mm == 0
        events.write(line, "machine_running", 1)
        line.wait_for(lambda now: now.cameras["main"].lines.get("inspected"))
        events.write(line, "machine_running", 0)
        line.wait_for(lambda now: now.machine_running is False and not now.cameras["main"].speed_mm_s)
        line.children("alarm")[0].kill()
        line.wait_for(lambda now: now.fault is Fault.MOTION_UNKNOWN)
        events.stand_still(line)
        wait_until(lambda: not line.query(UNKNOWN_GAPS))

        events.write(line, "machine_running", 1)
        line.wait_for(lambda now: now.cameras["main"].speed_mm_s)
        line.children("alarm")[0].kill()
        before_mm = line.wait_for(lambda now: now.fault is Fault.MOTION_UNKNOWN).position_mm
        assert not line.wait_for(lambda now: now.position_mm > before_mm + 50).inspection_ok
        line.stop()
    assert "motion unknown" in {row["reason"] for row in line.query(UNKNOWN_GAPS)}


@isolated
def test_a_speed_that_the_camera_cannot_follow_is_a_fault_and_adds_no_length(tmp_path):
    line = gige_line(tmp_path, WIDTH_PX, 1000, triggered=False)
    line.tables["plc"]["word_order"] = "low-first"
    line.save()
    with RigCamera(tmp_path, good_web()) as rig, line, ModbusTcpClient("127.0.0.1", port=line.plc_port) as plc:
        rig.weave(1000)
        line.wait_for(lambda now: now.position_mm)
        for words, fault in (([0, 20_000], Fault.SPEED_REFUSED), ([20_000, 0], Fault.NONE), ([0, 65_535], 12)):
            plc.write_registers(events.ADDRESSES["speed_mm_s"], words)
            line.wait_for(lambda now, fault=fault: now.fault == fault)
            time.sleep(0.5)
        assert line.snapshot().position_mm < 60_000


@isolated
def test_inspection_resumes_after_a_hung_camera_a_dead_one_and_a_killed_process(tmp_path):
    with ExitStack() as stack:

        def plug_in():
            return stack.enter_context(RigCamera(tmp_path, good_web()))

        rig, line = plug_in(), stack.enter_context(gige_line(tmp_path, WIDTH_PX, 1000))
        rig.weave(1000)
        line.wait_for(lambda now: now.inspection_ok)
        events.hung(line, rig, 1000)
        events.unplugged(line, rig, plug_in, 1000)
        events.acquisition_killed(line)
        line.stop()
    assert "does not answer" in line.log
    assert len(line.query(UNKNOWN_GAPS)) >= 2
