"""Past about 500 defects a second, each strip's findings become one, to spare the alarm process and the disk."""

from dataclasses import replace

from flawline.alarm.tracker import WebFinding
from flawline_models.core.stitching import strength

TOKENS_PER_S = 12_000.0
MAX_TOKENS = 120_000.0
TOKENS_PER_DEFECT = 20
"""A finding costs one token. A defect costs more, for its records and its box."""


class FloodLimiter:
    """A token bucket."""

    def __init__(self) -> None:
        self._tokens, self._filled_s = MAX_TOKENS, 0.0

    def admits(self, findings: int, defects: int, now_s: float) -> bool:
        self._tokens, self._filled_s = min(MAX_TOKENS, self._tokens + (now_s - self._filled_s) * TOKENS_PER_S), now_s
        if (cost := findings + TOKENS_PER_DEFECT * defects) > self._tokens:
            return False
        self._tokens -= cost
        return True


def merge_findings(findings: list[WebFinding]) -> list[WebFinding]:
    """One finding around all that reach the threshold, or none."""
    strong = [finding for finding in findings if finding.score >= 1]
    if not strong:
        return []
    left, top = min(each.x for each in strong), min(each.y for each in strong)
    right, bottom = max(each.x + each.width for each in strong), max(each.y + each.height for each in strong)
    return [replace(max(strong, key=strength), x=left, y=top, width=right - left, height=bottom - top)]
