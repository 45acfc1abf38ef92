"""What the config's rules make of defects."""

from collections import deque
from collections.abc import Sequence

from flawline.config.articles import Rule
from flawline.store.records import DISCARDED, Defect


class RuleSet:
    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = tuple(rules)
        self._recent_mm = [deque[float](maxlen=rule.count) for rule in rules]
        self._met: dict[int, dict[int, float]] = {}
        """For each unsettled defect, the rules that it has met, and how far it reached then."""

    def apply(self, defect: Defect, roll_start_mm: float, *, suspect: bool = False) -> list[Rule]:
        """The rules that act now on this new or changed defect. None stops for one that may be the camera's fault."""
        met = self._met.pop(defect.id, {})
        if defect.state in DISCARDED:
            return []
        top_mm = roll_start_mm + defect.along_mm
        bottom_mm = top_mm + defect.length_mm
        acting = []
        for index, rule in enumerate(self.rules):
            if index in met and (rule.running_mm is None or bottom_mm - met[index] < rule.running_mm):
                continue
            if not _meets(defect, rule) or (suspect and rule.action == "stop"):
                continue
            met[index], recent_mm = bottom_mm, self._recent_mm[index]
            recent_mm.append(top_mm)
            if len(recent_mm) == rule.count and max(recent_mm) - min(recent_mm) <= rule.within_m * 1000:
                recent_mm.clear()
                acting.append(rule)
        if defect.state != "final":
            self._met[defect.id] = met
        return acting


def _meets(defect: Defect, rule: Rule) -> bool:
    left_mm, right_mm = defect.across_mm, defect.across_mm + defect.width_mm
    return (
        (not rule.labels or defect.label in rule.labels)
        and defect.score >= rule.min_score
        and max(defect.width_mm, defect.length_mm) >= rule.min_size_mm
        and defect.length_mm >= (rule.running_mm or 0)
        and (rule.zone_mm is None or (right_mm > rule.zone_mm[0] and left_mm < rule.zone_mm[1]))
    )
