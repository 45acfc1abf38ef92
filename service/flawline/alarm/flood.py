"""Past about 500 defects a second, only the worst findings are kept, to spare the alarm process and the disk."""

import heapq
from collections import defaultdict
from collections.abc import Iterable

from flawline.alarm.tracker import WebFinding
from flawline_models.core.stitching import strength

TOKENS_PER_S = 12_000.0
MAX_TOKENS = 120_000.0
TOKENS_PER_DEFECT = 20
"""A finding costs one token. A defect costs more, for its records and its box."""
QUIET_S = 10.0
"""A flood is over when nothing has been left out for this long."""
_SLICE_MM, _LARGEST = 200.0, 3


class FloodLimiter:
    """A token bucket."""

    def __init__(self) -> None:
        self._tokens, self._filled_s = MAX_TOKENS, 0.0
        self._flooded_s = -QUIET_S

    def begins_flood(self, now_s: float) -> bool:
        """Call it for each strip that was not admitted."""
        is_new, self._flooded_s = now_s - self._flooded_s >= QUIET_S, now_s
        return is_new

    def admits(self, findings: int, defects: int, now_s: float) -> bool:
        self._tokens, self._filled_s = min(MAX_TOKENS, self._tokens + (now_s - self._filled_s) * TOKENS_PER_S), now_s
        if (cost := findings + TOKENS_PER_DEFECT * defects) > self._tokens:
            return False
        self._tokens -= cost
        return True


def worst_findings(findings: Iterable[WebFinding]) -> list[WebFinding]:
    """The largest few and the strongest in each short length, unchanged and in their order.

    A metre scores at most 4 points, so these score as much as all of them would.
    """
    strong, slices = [each for each in findings if each.score >= 1], defaultdict[float, list[WebFinding]](list)
    for finding in strong:
        slices[finding.y // _SLICE_MM].append(finding)
    kept = set[WebFinding]()
    for own in slices.values():
        kept.update(
            heapq.nlargest(_LARGEST, own, key=lambda each: max(each.width, each.height)), [max(own, key=strength)]
        )
    return [each for each in strong if each in kept]
