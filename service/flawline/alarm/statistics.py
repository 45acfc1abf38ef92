"""The times and restarts of one `flawline run`, in bounded memory."""

import math

import numpy as np

from flawline.reasons import Reason
from flawline.store.records import Totals

BUCKETS_S = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, math.inf)
_LEAST_S, _STEP, _BINS = 1e-4, 1.01, 1500
"""Latencies are counted in bins that are 1 % wide."""


class RunStatistics:
    def __init__(self, totals: Totals) -> None:
        self.restarts = dict(totals.restarts)
        self.first_line_s, self.last_verdict_s = totals.first_line_s, totals.last_verdict_s
        self.latency_sum_s = 0.0
        self._latency_counts = np.zeros(_BINS, np.int64)

    def note_start(self, role: str, *, is_restart: bool) -> None:
        self.restarts[role] = self.restarts.get(role, 0) + is_restart

    def note_first_line(self, at_s: float | None) -> None:
        self.first_line_s = self.first_line_s or at_s

    def note_verdict(self, now_s: float) -> None:
        self.last_verdict_s = now_s

    def note_latency(self, latency_s: float) -> None:
        self.latency_sum_s += latency_s
        self._latency_counts[_bin(latency_s)] += 1

    def latency_buckets(self) -> list[tuple[float, int]]:
        cumulative = self._latency_counts.cumsum()
        return [(bound_s, int(cumulative[_bin(bound_s)])) for bound_s in BUCKETS_S]

    def summary(self, totals: Totals) -> dict[str, object]:
        """The last line that `flawline run` prints."""
        lines = sum(sum(counts.values()) for counts in totals.lines.values())
        inspected = sum(counts.get(Reason.INSPECTED, 0) for counts in totals.lines.values())
        return {
            "lines": lines,
            "lines_inspected": inspected,
            "lines_not_inspected": lines - inspected,
            "defects": sum(totals.defects.values()),
            "seconds": round(self.last_verdict_s - self.first_line_s, 3) if self.first_line_s else 0.0,
            "latency_ms": {"p50": self._latency_ms(0.5), "p99": self._latency_ms(0.99)},
        }

    def _latency_ms(self, quantile: float) -> float | None:
        cumulative = self._latency_counts.cumsum()
        if not cumulative[-1]:
            return None
        return round(1000 * _LEAST_S * _STEP ** int(np.searchsorted(cumulative, quantile * cumulative[-1])), 2)


def _bin(latency_s: float) -> int:
    return math.ceil(min(math.log(max(latency_s, _LEAST_S) / _LEAST_S, _STEP), _BINS - 1))
