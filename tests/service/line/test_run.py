"""A whole line, as `flawline run` runs it."""

import json
import os
import signal
import socket
from itertools import pairwise

import httpx
import psutil
import pytest
import zmq
from prometheus_client.parser import text_string_to_metric_families

from flawline_drivers.plc.base import Fault
from flawline_models.images import write_image
from flawline_models.model_file import digest
from tests.drivers.plc.helpers import mbpoll
from tests.needs import free_port
from tests.service.line.plc_scan import ACKNOWLEDGE, INSPECTION_OK, MACHINE_RUNNING, NEW_ROLL, STOP_REQUEST, PlcScan
from tests.service.running import SIMULATED, RunningLine, quick_model, simulated_web, wait_until


def pixel_box(defect):
    return [round(defect[key] / 0.2) for key in ("across_mm", "along_mm", "width_mm", "length_mm")]


def covers(defect, planted):
    x, y, width, height = pixel_box(defect)
    return (
        x < planted.x + planted.width
        and planted.x < x + width
        and y < planted.y + planted.height
        and planted.y < y + height
    )


def test_defects_are_the_same_for_any_strip_height_and_worker_count_and_the_same_as_inspect_finds(tmp_path):
    runs = []
    for strip_lines, workers in ((32, 2), (200, 1), (2048, 3)):
        line = RunningLine(
            tmp_path / str(workers), {"length_m": 2}, inspection={"strip_lines": strip_lines, "workers": workers}
        )
        defects, summary = line.run()
        assert (summary["lines"], summary["lines_inspected"], summary["defects"]) == (10_000, 10_000, len(defects))
        runs.append(defects)
    assert runs[0] == runs[1] == runs[2]

    web = simulated_web(length_m=2)
    holes = [planted for planted in web.planted(0, 10_000) if planted.kind == "hole"]
    assert any(hole.y // 32 != (hole.y + hole.height) // 32 for hole in holes), "none lies across a strip boundary"
    assert [sum(covers(defect, hole) for defect in runs[0]) for hole in holes] == [1] * len(holes)

    write_image(tmp_path / "web.png", web.lines(0, 10_000))
    boxes = json.loads(line.command("inspect", "web.flawline", tmp_path / "web.png", "--json").stdout)["defects"]
    assert sorted([*pixel_box(d), d["score"], d["label"]] for d in runs[0]) == sorted(
        list(box.values()) for box in boxes
    )

    stored = line.query("SELECT * FROM defects WHERE state = 'final'")
    assert {row["id"] for row in stored} == {defect["id"] for defect in runs[0]}
    assert {row["model"] for row in stored} == {digest(quick_model())}
    assert line.query("SELECT lines, reason FROM stretches") == [{"lines": 10_000, "reason": "inspected"}]


def test_replayed_pictures_are_not_joined_and_a_second_run_starts_a_new_roll(tmp_path):
    web = simulated_web()
    hole = next(planted for planted in web.planted(1000, 9000) if planted.kind == "hole")
    middle = int(hole.y + hole.height / 2)
    write_image(tmp_path / "布 料/2.PNG", web.lines(middle - 300, 300))
    write_image(tmp_path / "布 料/10.png", web.lines(middle, 300))
    line = RunningLine(tmp_path, {"driver": "replay", "path": "布 料"})
    defects, summary = line.run()
    halves = [
        y
        for x, y, width, height in map(pixel_box, defects)
        if x < hole.x + hole.width and hole.x < x + width and abs(y - 300) < 64
    ]
    assert summary["lines_inspected"] == 600
    assert len(halves) == 2 and min(halves) < 300 <= max(halves)

    again, summary = line.run()
    assert summary["lines"] == 600
    assert list(map(pixel_box, again)) == list(map(pixel_box, defects))
    assert [round(roll["length_mm"]) for roll in line.query("SELECT * FROM rolls WHERE ended_at")] == [120, 120]


def test_under_overload_the_lines_add_up_and_inspection_ok_drops(tmp_path):
    write_image(tmp_path / "strips/0.png", simulated_web(width_px=2048, defects_per_m=0).lines(0, 512))
    line = RunningLine(tmp_path, {"driver": "replay", "path": "strips", "repeat": 3000, "line_rate_hz": 500_000})
    with line, PlcScan(line.plc_port) as plc:
        _, summary = line.finish()
    assert summary["lines"] == 3000 * 512 == summary["lines_inspected"] + summary["lines_not_inspected"]
    assert summary["lines_inspected"] and summary["lines_not_inspected"]
    overloaded = [scan for scan in plc.scans if scan.signal == "overload"]
    assert overloaded and not any(scan.ok for scan in overloaded)
    stored = {row["reason"]: row["n"] for row in line.query("SELECT reason, sum(lines) n FROM stretches GROUP BY 1")}
    assert stored == {"inspected": summary["lines_inspected"], "overload": summary["lines_not_inspected"]}


def test_plc_events_and_metrics_tell_of_the_same_defects(tmp_path):
    events_port = free_port()
    line = RunningLine(
        tmp_path, {"line_rate_hz": 3000}, network={"events": f"127.0.0.1:{events_port}"}, rules=[{"action": "stop"}]
    )
    with line, zmq.Context() as context, context.socket(zmq.SUB) as events:
        events.subscribe(b"defect")
        events.connect(f"tcp://127.0.0.1:{events_port}")
        line.wait_for(lambda now: now.inspection_ok and sum(now.defects.values()) >= 3)
        assert mbpoll(line.plc_port, 4, INSPECTION_OK, count=3) == [1, 0, 1]
        sequence, _, _, defect_id, _, across, _, along = mbpoll(line.plc_port, 4, 20, count=8)
        assert sequence == 1
        assert events.poll(60_000)
        event = json.loads(events.recv_multipart()[1])
        wait_until(lambda: httpx.get(f"{line.url}/healthz", timeout=60).status_code == 200)
        metrics = {m.name: m.samples for m in text_string_to_metric_families(httpx.get(f"{line.url}/metrics").text)}
        assert "Stop request" in line.command("status", "line.toml").stdout
        mbpoll(line.plc_port, 4, NEW_ROLL, write=[1])
        line.wait_for(lambda now: now.roll_id == 2)
        assert line.command("new-roll", "line.toml", "R-17").returncode == 0
        assert line.command("backup", "line.toml", "copy.sqlite").returncode == 0
        defects, summary = line.stop()
    first = next(defect for defect in defects if defect["id"] == defect_id)
    assert abs(across / 10 - first["across_mm"]) < 5 and abs(along / 10 - first["along_mm"]) < 5
    assert event["line"] == "test" and event["id"] in {row["id"] for row in line.query("SELECT id FROM defects")}
    assert 3 <= sum(sample.value for sample in metrics["flawline_defects"]) <= summary["defects"]
    rolls = line.query("SELECT *, (SELECT sum(length_mm) FROM stretches WHERE roll_id = rolls.id) recorded FROM rolls")
    assert rolls[-1]["name"] == "R-17"
    assert [roll["recorded"] for roll in rolls] == pytest.approx([roll["length_mm"] for roll in rolls])
    assert all(a["start_mm"] + a["length_mm"] == pytest.approx(b["start_mm"]) for a, b in pairwise(rolls))


def test_a_stop_stays_latched_across_a_restart_until_it_is_acknowledged(tmp_path):
    line = RunningLine(tmp_path, {"line_rate_hz": 3000}, rules=[{"action": "stop"}])
    with line:
        line.wait_for(lambda now: now.stop_reason)
    line.tables["rules"] = [{"action": "warn"}]
    line.save()
    with line:
        line.wait_ok()
        assert mbpoll(line.plc_port, 4, STOP_REQUEST) == [1]
        mbpoll(line.plc_port, 4, ACKNOWLEDGE, write=[0])
        mbpoll(line.plc_port, 4, ACKNOWLEDGE, write=[1])
        wait_until(lambda: mbpoll(line.plc_port, 4, STOP_REQUEST) == [0])


def test_a_web_that_gives_no_lines_is_healthy_only_while_the_plc_says_that_it_stands(tmp_path):
    with RunningLine(tmp_path, {"line_rate_hz": 0.001}, alarm={"when_blind": "stop", "blind_s": 2}) as line:
        assert not line.wait_for(lambda now: now.fault is Fault.MOTION_UNKNOWN).inspection_ok
        mbpoll(line.plc_port, 4, MACHINE_RUNNING, write=[0])
        line.wait_for(lambda now: now.inspection_ok)
        mbpoll(line.plc_port, 4, MACHINE_RUNNING, write=[1])
        assert not line.wait_for(lambda now: now.fault is Fault.NO_LINES and now.stop_reason).inspection_ok
        mbpoll(line.plc_port, 4, MACHINE_RUNNING, write=[0])
        line.wait_for(lambda now: now.inspection_ok)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_whole_group_finishes_what_is_in_flight_and_leaves_no_child(tmp_path, stop):
    with RunningLine(tmp_path, {"line_rate_hz": 3000}) as line:
        line.wait_ok()
        children = psutil.Process(line.process.pid).children(recursive=True)
        os.killpg(line.process.pid, stop)
        _, summary = line.finish()
    assert summary["lines"] == summary["lines_inspected"] > 0
    assert len(children) == 4 and not any(child.is_running() for child in children)


def test_cameras_side_by_side_give_one_defect_where_they_overlap(tmp_path):
    web = {"length_m": 3, "falloff": 0}
    cameras = [SIMULATED | web | {"name": "left"}, SIMULATED | web | {"name": "right", "offset_mm": 25.6}]
    line = RunningLine(tmp_path, cameras=cameras)
    defects, summary = line.run()
    shared = [p for p in simulated_web(**web).planted(0, 15_000) if p.kind == "hole" and 160 < p.x < 450]
    assert summary["lines_inspected"] == 30_000
    assert shared and [sum(covers(defect, hole) for defect in defects) for hole in shared] == [1] * len(shared)


def test_a_slow_web_gets_provisional_verdicts_and_ends_with_the_defects_of_a_fast_one(tmp_path):
    web = simulated_web()
    hole = next(planted for planted in web.planted(1000, 9000) if planted.kind == "hole")
    write_image(tmp_path / "web.png", web.lines(int(hole.y) - 100, 320))
    fast, _ = RunningLine(tmp_path / "fast", {"driver": "replay", "path": "../web.png"}).run()
    events_port = free_port()
    camera = {"driver": "replay", "path": "../web.png", "line_rate_hz": 80}
    line = RunningLine(tmp_path / "slow", camera, network={"events": f"127.0.0.1:{events_port}"})
    with line, zmq.Context() as context, context.socket(zmq.SUB) as events:
        events.subscribe(b"")
        events.connect(f"tcp://127.0.0.1:{events_port}")
        slow, summary = line.finish()
        states = []
        while events.poll(0):
            event = json.loads(events.recv_multipart()[1])
            states.append((event["id"], event["state"]))
    assert summary["lines_inspected"] == 320
    assert fast and [defect | {"id": 0} for defect in slow] == [defect | {"id": 0} for defect in fast]
    assert any((defect["id"], "provisional") in states for defect in slow)


def damage_model(line):
    (line.folder / "web.flawline").write_bytes(quick_model()[:-2000])


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda line: line.tables["line"].update(data_dri="x"), ["line.data_dri", "data_dir"]),
        (lambda line: (line.folder / "web.flawline").unlink(), ["inspection.detector", "web.flawline", "teach"]),
        (damage_model, ["inspection.detector", "web.flawline", "damaged"]),
        (lambda line: line.tables["cameras"][0].update(mm_per_px=0.1), ["mm_per_px", "0.1"]),
        (lambda line: line.tables.update(cameras=[{"driver": "replay", "path": "bad"}]), ["1.png", "Save it again"]),
        (lambda line: socket.create_server(("127.0.0.1", line.plc_port)), ["plc.listen"]),
        (lambda line: socket.create_server(("127.0.0.1", line.http_port)), ["http.listen"]),
    ],
    ids=["unknown key", "missing model", "damaged model", "scale", "unreadable image", "plc port", "http port"],
)
def test_bad_input_gets_one_message(tmp_path, command, spoil, words):
    line = RunningLine(tmp_path)
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad/1.png").write_bytes(b"\x89PNG\r\n\x1a\n cut short")
    held = spoil(line)
    line.save()
    done = line.command(command, "line.toml")
    if isinstance(held, socket.socket):
        held.close()
    assert done.returncode == 1
    (message,) = done.stderr.splitlines()
    assert all(word in message for word in ["line.toml", *words]), message
