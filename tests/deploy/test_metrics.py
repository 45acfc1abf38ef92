from types import SimpleNamespace

import msgspec
import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from flawline.config import LineConfig
from flawline.hmi import metrics
from flawline.ipc.client import LineUnreachable
from flawline.ipc.messages import CameraView, Snapshot
from flawline_drivers.plc.base import Fault

NAME = 'loom "7" \\ 织机\n}'


def snapshot(**fields):
    special = ("fault", "machine_running", "model_set", "shadow_model_set")
    blank = {field.name: field.type() for field in msgspec.structs.fields(Snapshot) if field.name not in special}
    shadow = dict.fromkeys(("lines", "agreed", "live", "shadow"), 0)
    usual = {"fault": Fault.NONE, "machine_running": None, "shadow": shadow, "latency_buckets": [(float("inf"), 0)]}
    return Snapshot(**blank | usual | {"model_set": None, "shadow_model_set": None} | fields)


@pytest.fixture
def scrape(tmp_path, monkeypatch):
    """Takes the line's answer, or None for silence, and its roll. Gives each sample by name and label values."""
    camera = {"driver": "simulated"}
    config = LineConfig.model_validate({"line": {"name": NAME, "data_dir": tmp_path / "lost"}, "cameras": [camera]})
    now = SimpleNamespace()
    collector = metrics.LineCollector(config, lambda: now.roll)

    def ask(*_, **__):
        if now.line is None:
            raise LineUnreachable
        return now.line

    def scrape(line, roll=None):
        now.line, now.roll, values = line, roll, {}
        for family in text_string_to_metric_families(generate_latest(collector).decode()):
            for sample in family.samples:
                assert sample.labels.pop("line") == NAME
                values[" ".join([sample.name.removeprefix("flawline_"), *sample.labels.values()])] = sample.value
        return values

    monkeypatch.setattr(metrics, "ask", ask)
    return scrape


def test_a_silent_line_reads_as_a_fault_with_no_stale_figures(scrape):
    assert scrape(snapshot(inspection_ok=True))["inspection_ok"] == 1
    values = scrape(None)
    assert (values["up"], values["inspection_ok"], values["fault_code"]) == (0, 0, Fault.SERVICE)
    assert "roll_length_metres" not in values


def test_busy_time_only_rises_as_workers_come_and_go(scrape):
    readings = [{"a": 1, "b": 1}, {"a": 3, "b": 2}, {"a": 4}, {"a": 4, "c": 900}, {"a": 5, "c": 901}]
    assert [scrape(snapshot(workers=busy))["worker_busy_seconds_total"] for busy in readings] == [0, 3, 4, 4, 6]


def test_counters_start_at_zero_and_any_label_stays_text(scrape):
    values = scrape(snapshot(defects={NAME: 2}, width_mm=250.0))
    assert (values["defects_total hole"], values[f"defects_total {NAME}"]) == (0, 2)
    assert [values[f"defects_across_total {lane}"] for lane in (0, 100, 200)] == [0, 0, 0]


def test_hides_have_grades_and_no_points(scrape):
    grade = {"inspected_percent": 99.0, "points_per_100": None, "of_hides": True, "hide_grades": {"A": 3}}
    values = scrape(snapshot(), SimpleNamespace(roll=SimpleNamespace(length_mm=5000), unknown_gaps_mm={}, **grade))
    assert (values["roll_hides A"], values["roll_coverage_ratio"]) == (3, 0.99)
    assert "roll_points" not in values


def test_area_is_given_by_camera_and_by_every_reason(scrape):
    camera = CameraView(True, "", "", 1, 0.5, 0, 0, {"inspected": 100}, {"inspected": 3.0, "dirty lens": 0.5})
    values = scrape(snapshot(cameras={"main": camera}))
    assert values["inspected_square_metres_total main"] == 3
    assert [values[f"not_inspected_square_metres_total main {why}"] for why in ("dirty lens", "dark")] == [0.5, 0]
