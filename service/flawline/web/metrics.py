"""The line's Prometheus metrics, made from a snapshot at each scrape."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from flawline.alarm.health import REASONS
from flawline.client import LineSilent, ask
from flawline.config import LineConfig
from flawline.messages import Snapshot
from flawline.store.records import INSPECTED

Samples = float | Mapping[Any, float]
"""One value, or one for each tuple of label values."""


class LineCollector(Collector):
    def __init__(self, config: LineConfig) -> None:
        self._config = config

    def collect(self) -> Iterator[Metric]:
        try:
            line = ask(self._config, timeout_s=1)
        except LineSilent:
            line = None
        yield self._family("up", "Whether the alarm process answers.", line is not None)
        yield self._family("inspection_ok", "The PLC's signal.", line is not None and line.inspection_ok)
        if line:
            yield from self._line_metrics(line)

    def _line_metrics(self, line: Snapshot) -> Iterator[Metric]:
        family = self._family
        yield family("warning", "The PLC's warning.", line.warning)
        yield family("stop_request", "The PLC's stop request.", bool(line.stop_reason))
        yield family("config_refused", "Whether the saved config or model was refused.", bool(line.config_error))
        yield family("workers", "Workers that can judge.", len(line.workers))
        inspected = {(name,): camera.lines.get(INSPECTED, 0) for name, camera in line.cameras.items()}
        yield family("lines_inspected_total", "Lines judged.", inspected, "camera")
        unseen = {(name, why): camera.lines.get(why, 0) for name, camera in line.cameras.items() for why in REASONS}
        yield family("lines_not_inspected_total", "Lines not judged.", unseen, "camera", "reason")
        yield family("defects_total", "Defects.", {(label,): n for label, n in line.defects.items()}, "label")
        yield family("restarts_total", "Restarts.", {(role,): n for role, n in line.restarts.items()}, "role")
        latency = HistogramMetricFamily("flawline_latency_seconds", "From capture to the PLC.", labels=["line"])
        buckets = [(floatToGoString(bound_s), count) for bound_s, count in line.latency_buckets]  # type: ignore[no-untyped-call]
        latency.add_metric([self._config.line.name], buckets, line.latency_sum_s)
        yield latency

    def _family(self, name: str, text: str, samples: Samples, *labels: str) -> Metric:
        kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
        family = kind(f"flawline_{name}", text, labels=["line", *labels])
        for values, value in samples.items() if isinstance(samples, Mapping) else [((), samples)]:
            family.add_metric([self._config.line.name, *values], value)
        return family
