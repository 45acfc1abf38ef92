"""The line's Prometheus metrics, made from a snapshot at each scrape."""

import shutil
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from flawline.config import LineConfig
from flawline.ipc.client import LineUnreachable, ask
from flawline.ipc.messages import CameraView, Snapshot
from flawline.quality.assessment import Assessment
from flawline.reasons import NOT_INSPECTED, Reason
from flawline.store.database import FILE_NAME
from flawline.store.records import LANE_MM
from flawline_drivers.plc.base import Fault

Samples = float | Mapping[Any, float]
"""One value, or one for each label value or tuple of them."""


class LineCollector(Collector):
    """Counters are given from zero on, since `increase` cannot see the step with which a series appears."""

    def __init__(self, config: LineConfig, present_roll: Callable[[], Assessment | None]) -> None:
        self._config, self._present_roll = config, present_roll
        self._lock = threading.Lock()
        self._busy_s = 0.0
        self._workers: dict[str, float] = {}

    def collect(self) -> list[Metric]:
        with self._lock:
            try:
                line = ask(self._config, timeout_s=1)
            except LineUnreachable:
                return [*self._health(None), *self._disk()]
            groups = (self._health, self._signals, self._cameras, self._coverage, self._load, self._models, self._roll)
            return [*(metric for group in groups for metric in group(line)), *self._grade(), *self._disk()]

    def _health(self, line: Snapshot | None) -> Iterator[Metric]:
        family = self._family
        fault = line.fault if line else Fault.SERVICE
        yield family("up", "Whether the alarm process answers.", line is not None)
        yield family("inspection_ok", "The PLC's signal.", line is not None and line.inspection_ok)
        yield family("fault_code", "The PLC's fault code.", fault)
        yield family("fault", "The same fault, by name.", {f.label: f is fault for f in Fault if f}, "fault")

    def _signals(self, line: Snapshot) -> Iterator[Metric]:
        family = self._family
        yield family("warning", "The PLC's warning.", line.warning)
        yield family("stop_request", "The PLC's stop request.", bool(line.stop_reason))
        yield family("stops_total", "Stop requests.", line.stops)
        yield family("plc_configured", "Whether the config has a PLC.", self._config.plc is not None)
        yield family("plc_connected", "Whether the PLC talks to the line.", line.plc_connected)
        yield family("machine_running", "Whether the PLC says that the machine runs.", bool(line.machine_running))
        yield family("store_ok", "Whether records reach the disk.", not line.store_error)

    def _cameras(self, line: Snapshot) -> Iterator[Metric]:
        def each(name: str, text: str, read: Callable[[CameraView], float]) -> Metric:
            return self._family(name, text, {camera: read(view) for camera, view in line.cameras.items()}, "camera")

        yield each("camera_up", "Whether the camera is open and running.", lambda view: view.alive)
        yield each("speed_metres_per_second", "The web's speed.", lambda view: view.speed_mm_s / 1000)
        yield each("backlog_seconds", "How long the oldest unjudged line has waited.", lambda view: view.delay_s)
        yield each("brightness_ratio", "The picture's mean, as a share of white.", lambda view: view.brightness)
        yield each("light_fault", "Whether the light's controller has failed.", lambda view: bool(view.light_fault))
        yield each("light_gain_ratio", "The factor that makes up for ageing LEDs.", lambda view: view.light_gain)
        limits = {name: light.max_gain if (light := self._config.light(name)) else 1 for name in line.cameras}
        yield self._family("light_max_gain_ratio", "That factor's limit; 1 with no controller.", limits, "camera")

    def _coverage(self, line: Snapshot) -> Iterator[Metric]:
        family = self._family
        inspected = {name: camera.lines.get(Reason.INSPECTED, 0) for name, camera in line.cameras.items()}
        unseen = {
            (name, why): camera.lines.get(why, 0) for name, camera in line.cameras.items() for why in NOT_INSPECTED
        }
        metres = {c.name: inspected.get(c.name, 0) * c.mm_per_line / 1000 for c in self._config.cameras}
        yield family("lines_inspected_total", "Lines judged.", inspected, "camera")
        yield family("lines_not_inspected_total", "Lines not judged.", unseen, "camera", "reason")
        areas_m2 = {name: camera.area_m2 for name, camera in line.cameras.items()}
        seen_m2 = {name: area_m2.get(Reason.INSPECTED, 0) for name, area_m2 in areas_m2.items()}
        unseen_m2 = {(name, why): areas_m2[name].get(why, 0) for name, why in unseen}
        yield family("inspected_square_metres_total", "Area judged.", seen_m2, "camera")
        yield family("not_inspected_square_metres_total", "Area not judged.", unseen_m2, "camera", "reason")
        yield family("inspected_metres_total", "The length of the lines judged.", metres, "camera")

    def _load(self, line: Snapshot) -> Iterator[Metric]:
        family = self._family
        # A worker's name changes with each start, so it is no label; and a plain sum would fall when one leaves.
        self._busy_s += sum(busy_s - self._workers.get(name, busy_s) for name, busy_s in line.workers.items())
        self._workers = line.workers
        yield family("workers", "Workers that can judge.", len(line.workers))
        yield family("worker_busy_seconds_total", "Time that all workers spent judging.", self._busy_s)
        yield family("restarts_total", "Processes that died or hung.", line.restarts, "role")
        yield family("bad_messages_total", "Malformed messages that the alarm process refused.", line.bad_messages)
        latency = HistogramMetricFamily("flawline_latency_seconds", "From capture to the PLC.", labels=["line"])
        buckets = [(floatToGoString(bound_s), count) for bound_s, count in line.latency_buckets]  # type: ignore[no-untyped-call]
        latency.add_metric([self._config.line.name], buckets, line.latency_sum_s)
        yield latency

    def _models(self, line: Snapshot) -> Iterator[Metric]:
        family = self._family
        running = {(line.article, line.model_set.model): 1} if line.model_set else {}
        yield family("article_info", "The running article and its model.", running, "article", "model")
        yield family("model_swaps_total", "Changes of article or model.", line.model_swaps)
        yield family("config_refused", "Whether the saved config or model was refused.", bool(line.config_error))
        yield family("restart_needed", "Whether saved keys wait for a restart.", bool(line.restart_keys))
        found = {"both": line.shadow["agreed"], "live": line.shadow["live"], "shadow": line.shadow["shadow"]}
        yield family("shadow_lines_total", "Lines that the shadow model compared.", line.shadow["lines"])
        yield family("shadow_defects_total", "Defects in those lines.", found, "found_by")
        yield family("shadow_failed", "Whether the shadow model cannot run.", bool(line.shadow_error))

    def _roll(self, line: Snapshot) -> Iterator[Metric]:
        family = self._family
        labels = dict.fromkeys(self._config.line.classes, 0) | line.defects
        lanes = dict.fromkeys(range(0, int(line.width_mm), LANE_MM), 0) | line.defects_across
        yield family("defects_total", "Defects.", labels, "label")
        yield family("defects_across_total", "Defects, by the lane of their middle.", lanes, "lane_mm")
        yield family("roll_id", "The present roll's number.", line.roll_id)
        yield family("roll_length_metres", "Its length so far.", line.position_mm / 1000)
        yield family("roll_width_metres", "Its measured width.", line.width_mm / 1000)
        yield family("roll_defects", "Its defects, before any review.", line.roll_defects)

    def _grade(self) -> Iterator[Metric]:
        family, roll = self._family, self._present_roll()
        if roll is None or not roll.roll.length_mm:
            return
        yield family("roll_unknown_gaps", "Its gaps of unknown length.", len(roll.unknown_gaps_mm))
        if (percent := roll.inspected_percent) is not None:
            yield family("roll_coverage_ratio", "The share of its area that was inspected.", percent / 100)
        if roll.points_per_100 is not None:
            yield family("roll_points", "Its four-point score, after review.", roll.points)
            yield family("roll_points_per_100", "Those points per 100 m² or yd².", roll.points_per_100)
            yield family("roll_points_limit", "The most that first quality may have.", roll.grading.max_points)
        if roll.of_hides:
            yield family("roll_hides", "Its hides.", roll.hide_grades, "grade")

    def _disk(self) -> Iterator[Metric]:
        family, data_dir, limits = self._family, self._config.line.data_dir, self._config.storage
        yield family("database_limit_bytes", "The config's storage.max_gb.", limits.max_gb * 1e9)
        yield family("disk_reserve_bytes", "The config's storage.min_free_gb.", limits.min_free_gb * 1e9)
        with suppress(OSError):  # A lost disk shows as a store fault, so the other metrics must still come.
            yield family("disk_free_bytes", "Room on the data folder's disk.", shutil.disk_usage(data_dir).free)
            yield family("database_bytes", "The database file's size.", (data_dir / FILE_NAME).stat().st_size)

    def _family(self, name: str, text: str, samples: Samples, *labels: str) -> Metric:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"flawline_{name}", text, labels=["line", *labels])
        for key, value in samples.items() if isinstance(samples, Mapping) else [((), samples)]:
            family.add_metric([self._config.line.name, *(key if isinstance(key, tuple) else [str(key)])], value)
        return family
