"""Commands, boxes and restarts, between a real `flawline run` and a Modbus client."""

import json
import time

from pymodbus.client import ModbusTcpClient

from flawline_drivers.plc.base import Fault
from tests.service.line.gige_line import ADDRESSES, read, stand_still, write
from tests.service.running import RunningLine, wait_until

SLOW_LOADING = """
import time
from flawline.worker import judging
load = judging.load_inspector
judging.load_inspector = lambda *words: time.sleep(2) or load(*words)
"""
STOPS_AFTER_A_WHILE = """
from flawline_drivers.camera.pacing import PacedCamera
import time
read = PacedCamera.read
PacedCamera.read = lambda self, wait_s: time.sleep(wait_s) if self._line > 1000 else read(self, wait_s)
"""


def test_a_press_while_models_load_and_the_boxes_of_the_roll_before_are_not_lost(tmp_path):
    line = RunningLine(tmp_path, {"line_rate_hz": 3000, "defects_per_m": 10}, patch=SLOW_LOADING)
    with line:
        line.wait_for(lambda now: now.roll_defects >= 2)
        line.stop()
    with line:
        assert wait_until(lambda: read(line, "fault")) == [Fault.STARTING]
        write(line, "new_roll", 1)
        line.wait_for(lambda now: now.roll_id == 2 and now.inspection_ok)
        assert (read(line, "box_sequence"), read(line, "box_roll_number", "4:int")) == ([1], [1])
        write(line, "article_request", 9)
        line.wait_for(lambda now: now.fault is Fault.CONFIG_REFUSED)
        write(line, "article_request", 0)
        line.wait_for(lambda now: now.fault is Fault.NONE)


def test_the_plc_cannot_acknowledge_a_stop_that_came_after_its_last_reading(tmp_path):
    line = RunningLine(tmp_path, {"line_rate_hz": 3000, "defects_per_m": 10}, rules=[{"action": "stop"}])
    with line:
        line.wait_for(lambda now: now.stop_reason)
        with ModbusTcpClient("127.0.0.1", port=line.plc_port) as plc:
            plc.write_register(ADDRESSES["acknowledge"], 0)
            while True:
                plc.read_holding_registers(0, count=10)
                read_s, seen = time.monotonic(), line.wait_for(lambda _: True).stop_number
                newer = line.wait_for(lambda now, seen=seen: now.stop_number > seen)
                if time.monotonic() - read_s < 1.5:
                    break
            plc.write_register(ADDRESSES["acknowledge"], 1)
        (event,) = wait_until(lambda: line.query("SELECT text FROM events WHERE kind = 'acknowledge'"))
        stops = line.query("SELECT text FROM events WHERE kind = 'stop'")
        assert stops[newer.stop_number - 1]["text"] not in event["text"] and stops[0]["text"] in event["text"]
    assert f"Stop request: {stops[0]['text']}" in line.log


def test_a_roll_is_still_graded_after_a_restart_at_standstill(tmp_path):
    line = RunningLine(tmp_path, {"line_rate_hz": 3000, "defects_per_m": 0}, patch=STOPS_AFTER_A_WHILE)
    with line:
        line.wait_for(lambda now: now.fault is Fault.MOTION_UNKNOWN)
        stand_still(line)
        line.stop()
    assert json.loads(line.command("report", "--json").stdout)["grade"] == "not graded"
    with line:
        stand_still(line)
        wait_until(lambda: line.query("SELECT * FROM events WHERE kind = 'gap'"))
        assert not line.query("SELECT * FROM stretches WHERE unknown_length AND reason = 'service down'")


def test_a_roll_that_is_ended_at_standstill_is_judged_to_its_end(tmp_path):
    line = RunningLine(tmp_path, {"line_rate_hz": 3000, "defects_per_m": 0}, patch=STOPS_AFTER_A_WHILE)
    with line:
        line.wait_for(lambda now: now.fault is Fault.MOTION_UNKNOWN)
        stand_still(line)
        write(line, "new_roll", 1)
        line.wait_for(lambda now: now.roll_id == 2)
        line.wait_for(lambda now: now.cameras["main"].lines["inspected"] * 0.2 >= now.roll_start_mm - 0.1, limit_s=20)


def test_check_tells_a_line_that_has_no_running_signal(tmp_path):
    line = RunningLine(tmp_path, plc={})
    assert "no running signal" in line.command("check", "line.toml").stdout
    line.tables["cameras"] = [{"driver": "genicam", "speed_mm_s": 8, "stops_with_machine": True}]
    line.save()
    done = line.command("check", "line.toml")
    assert done.returncode and "stops_with_machine: the line has no running signal" in done.stderr
    line.tables["plc"] = {"driver": "modbus-client", "address": "127.0.0.1:1", "inputs": {"speed_mm_s": 0}}
    line.save()
    assert "Add machine_running to plc.inputs" in line.command("check", "line.toml").stderr


def test_a_config_that_is_cut_short_while_the_line_is_down_still_serves_the_plc(tmp_path):
    line = RunningLine(tmp_path)
    line.tables["plc"] = line.tables.pop("plc")
    line.save()
    with line:
        wait_until((line.config.line.data_dir / "last-good.msgpack").exists)
        line.stop()
    line.path.write_text(line.path.read_text().partition("plc =")[0])
    with line:
        wait_until(lambda: read(line, "fault") == [Fault.CONFIG_REFUSED])
    assert "cut short" in line.log
