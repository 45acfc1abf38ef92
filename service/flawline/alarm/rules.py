"""What the config's rules make of defects."""

from collections import deque
from collections.abc import Sequence

from flawline.alarm.tracker import Track
from flawline.config.articles import Rule


class Rulebook:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = tuple(rules)
        self._recent = [deque[float](maxlen=rule.count) for rule in rules]
        self._met: dict[int, dict[int, float]] = {}
        """For each unsettled defect, the rules that it has met, and how far it reached then."""

    def apply(self, track: Track) -> list[Rule]:
        """The rules that act now on this new or changed defect."""
        met = self._met.pop(track.id, {})
        if track.state in ("withdrawn", "merged"):
            return []
        acting = []
        for index, rule in enumerate(self.rules):
            if index in met and (rule.running_mm is None or track.bottom - met[index] < rule.running_mm):
                continue
            if not _meets(track, rule):
                continue
            met[index], recent = track.bottom, self._recent[index]
            recent.append(track.top)
            if len(recent) == rule.count and max(recent) - min(recent) <= rule.within_m * 1000:
                recent.clear()
                acting.append(rule)
        if track.state != "final":
            self._met[track.id] = met
        return acting


def _meets(track: Track, rule: Rule) -> bool:
    length_mm = track.bottom - track.top + 1e-6
    return (
        (not rule.labels or track.label in rule.labels)
        and track.strongest.score >= rule.min_score
        and max(track.right - track.left + 1e-6, length_mm) >= rule.min_size_mm
        and length_mm >= (rule.running_mm or 0)
        and (rule.zone_mm is None or (track.right > rule.zone_mm[0] and track.left < rule.zone_mm[1]))
    )
