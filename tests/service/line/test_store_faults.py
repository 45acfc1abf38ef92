"""Damage to the data folder of a real `flawline run`, and `flawline recover`."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np

from flawline.store.database import FILE_NAME
from flawline.store.set_aside import damaged_files, wal_of
from flawline.store.writer import MAX_WAITING_PICTURES
from flawline_drivers.plc.base import Fault
from flawline_models.images import write_image
from tests.service.line.faults import alive
from tests.service.line.plc_scan import PlcScan
from tests.service.running import RunningLine, simulated_web, wait_until
from tests.service.store.helpers import RELEASED, pages_of, query, zero, zero_from, zero_page

BUSY = {"line_rate_hz": 2500, "defects_per_m": 10}


def wait_for_loss(line, words):
    """The line inspects, and says what it has lost."""
    now = line.wait_for(lambda now: words in now.loss and now.inspection_ok and now.fault is Fault.STORE)
    assert now.loss in line.log
    return now


def run(line, *words):
    done = line.command(words[0], "line.toml", *words[1:])
    assert done.returncode == 0, done.stderr
    return done.stdout


def ids(line, table, condition="true"):
    return {number for (number,) in query(line.config.line.data_dir, f"SELECT id FROM {table} WHERE {condition}")}


def test_the_released_database_with_a_zeroed_header_is_set_aside_and_recovered_while_the_line_runs(tmp_path):
    line = RunningLine(tmp_path, BUSY)
    (folder := line.config.line.data_dir).mkdir()
    zero(Path(shutil.copy(RELEASED, folder)), 0, 100)
    with line, PlcScan(line.plc_port) as plc:
        assert wait_for_loss(line, "flawline recover").roll_id == 2
        first, second = run(line, "recover"), run(line, "recover")
        wait_until(lambda: plc.boxes)
        line.stop()
    assert "defects 3" in first and "pictures 3" in first and "Not graded" not in first and "nothing new" in second
    assert min(plc.boxes) == 4 and ids(line, "defects", "roll_id = 1") == {1, 2, 3}
    assert line.query("SELECT kind FROM roll_changes WHERE roll_id = 1") == [{"kind": "upgrade"}]
    report = json.loads(run(line, "report", "1", "--json"))
    assert (report["defect_count"], report["inspected_percent"], report["grade"]) == (3, 100, "fail")


def test_a_zeroed_page_at_the_start_or_under_the_running_line_stops_no_inspection(tmp_path):
    line = RunningLine(tmp_path, BUSY)
    folder = line.config.line.data_dir
    with line:
        line.wait_for(lambda now: now.roll_defects >= 2)
        line.stop()
    zero_page(folder / FILE_NAME, pages_of(folder, "defects_by_roll")[0])
    with line, PlcScan(line.plc_port) as plc:
        before = wait_for_loss(line, "flawline recover")
        # The line itself never reads this page, and the WAL has no copy of it.
        query(folder, "PRAGMA wal_checkpoint(TRUNCATE)")
        (page,) = pages_of(folder, "hides")
        wait_until(lambda: len(damaged_files(folder)) == 2 or zero_page(folder / FILE_NAME, page))
        after = wait_for_loss(line, damaged_files(folder)[0].name)
        line.stop()
    assert (after.roll_id, after.restarts.get("alarm", 0)) == (before.roll_id, 0)
    assert not ids(line, "defects") & {1, 2}
    assert "Not graded" not in run(line, "recover")
    assert plc.boxes and ids(line, "defects") == set(range(1, max(ids(line, "defects")) + 1)) >= plc.boxes.keys()
    assert line.query("SELECT records_lost FROM rolls") == [{"records_lost": 0}]


def test_zeroed_tails_of_the_wal_and_the_journal_are_reported_and_no_id_is_used_again(tmp_path):
    line = RunningLine(tmp_path, BUSY)
    folder = line.config.line.data_dir
    with line, PlcScan(line.plc_port) as before:
        wait_until(lambda: before.boxes and ids(line, "defects"))
        tails = [(file, file.stat().st_size) for file in (wal_of(folder / FILE_NAME), *folder.glob("journal/*"))]
        told = len(before.boxes)
        wait_until(lambda: len(before.boxes) >= told + 3)
        children = line.children()
        os.killpg(line.process.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(alive, children)))
    for tail in tails:
        zero_from(*tail)
    with line, PlcScan(line.plc_port) as after:
        wait_for_loss(line, "Roll id:1 is not graded")
        wait_until(lambda: max(after.boxes, default=0) > max(before.boxes))
        line.stop()
    gone = before.boxes.keys() - ids(line, "defects")
    assert max(before.boxes) in gone and ids(line, "rolls", f"records_lost >= {len(gone)}") == {1}


def test_a_database_deleted_under_the_line_is_a_fault_until_a_person_acknowledges_it(tmp_path):
    line = RunningLine(tmp_path, BUSY)
    with line, PlcScan(line.plc_port) as plc:
        wait_until(lambda: plc.boxes and ids(line, "defects"))
        (line.config.line.data_dir / FILE_NAME).unlink()
        loss = wait_for_loss(line, "deleted or replaced").loss
        wait_until(lambda: plc.scans[-1].signal == "store" and ids(line, "events", "kind = 'loss'"))
        line.children("alarm")[0].kill()
        assert line.wait_for(lambda now: now.restarts.get("alarm") and now.inspection_ok).fault is Fault.STORE
        assert loss in run(line, "acknowledge")
        wait_until(lambda: plc.scans[-1].signal == "none")
        line.stop()
    assert plc.boxes.keys() <= ids(line, "defects")
    assert line.query("SELECT text FROM events WHERE kind = 'loss'") == [{"text": loss}]


def test_an_unpaced_replay_stores_a_picture_of_every_defect(tmp_path):
    pixels = simulated_web(width_px=1024, defects_per_m=0).lines(0, 512).copy()
    pixels[(np.arange(512) % 64 < 8)[:, None] & (np.arange(1024) % 64 < 8)] = 255
    write_image(tmp_path / "strips/0.png", pixels)
    line = RunningLine(tmp_path, {"driver": "replay", "path": "strips", "repeat": 12})
    defects, _ = line.run()
    assert len(defects) > MAX_WAITING_PICTURES
    assert {defect["id"] for defect in defects} == ids(line, "reviewed_defects", "has_picture")
