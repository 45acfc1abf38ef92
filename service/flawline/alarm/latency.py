"""Latencies in bounded memory."""

import math

import numpy as np

BUCKETS_S = (0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, math.inf)
_LEAST_S, _STEP, _BINS = 1e-4, 1.01, 1500


class Latencies:
    """Counts in bins that are 1 % wide."""

    def __init__(self) -> None:
        self.sum_s = 0.0
        self._counts = np.zeros(_BINS, np.int64)

    def add(self, latency_s: float) -> None:
        self.sum_s += latency_s
        self._counts[_bin(latency_s)] += 1

    def quantile_ms(self, share: float) -> float | None:
        cumulative = self._counts.cumsum()
        if not cumulative[-1]:
            return None
        return round(1000 * _LEAST_S * _STEP ** int(np.searchsorted(cumulative, share * cumulative[-1])), 2)

    def buckets(self) -> list[tuple[float, int]]:
        cumulative = self._counts.cumsum()
        return [(bound_s, int(cumulative[_bin(bound_s)])) for bound_s in BUCKETS_S]


def _bin(latency_s: float) -> int:
    return math.ceil(min(math.log(max(latency_s, _LEAST_S) / _LEAST_S, _STEP), _BINS - 1))
