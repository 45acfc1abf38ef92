"""Everything that follows from a roll's records and the config."""

from collections import Counter
from functools import cached_property

from flawline.config import LineConfig
from flawline.config.grading import Grading
from flawline.quality.blind_areas import find_partial_gaps
from flawline.quality.coverage import find_gaps
from flawline.quality.cutting import CutPiece, barred_lengths, plan_cuts
from flawline.quality.hide_grading import NOT_GRADED, REJECTED, GradedHide, grade_hides
from flawline.quality.points import UNITS, Defects, allowance_per_mm, exact, points_per_100, unit_points
from flawline.quality.repeats import Repeat, find_repeats
from flawline.quality.rolls import StoredRoll

PASS, FAIL, BY_HIDE = "pass", "fail", "by hide"

_RECORDS_LOST = "some of its records could not be stored"


def grading_for(config: LineConfig, article: str) -> Grading:
    own = config.articles[article].grading if article in config.articles else Grading()
    return config.grading.model_copy(update={key: getattr(own, key) for key in own.model_fields_set})


class Assessment:
    def __init__(self, stored: StoredRoll, config: LineConfig) -> None:
        self.stored, self.config = stored, config
        self.roll = roll = stored.roll
        self.defects = stored.defects
        self.grading = grading_for(config, roll.article)
        self.unit = UNITS[self.grading.units]
        article = config.catalogue.get(roll.article)
        self.of_hides = bool(stored.hides) or (article is not None and article.hides)
        self.gaps = find_gaps(stored.stretches, roll.length_mm, roll.cameras)
        self.blind_areas = stored.blind_areas
        self.partial_gaps = find_partial_gaps(self.blind_areas, self.gaps, roll.length_mm, roll.width_mm)
        lost_mm = sum(gap.length_mm for gap in self.gaps) + sum(gap.lost_mm for gap in self.partial_gaps)
        self.inspected_mm = roll.length_mm - lost_mm if roll.length_mm - lost_mm > 1e-6 else 0.0
        """The inspected area, as a length of the full width."""

    @cached_property
    def points(self) -> int:
        return int(unit_points(self.defects, self.roll.length_mm, self.grading).sum())

    @property
    def inspected_percent(self) -> float:
        return 100 * self.inspected_mm / self.roll.length_mm if self.roll.length_mm else 0.0

    @property
    def points_per_100(self) -> float | None:
        """Over the inspected area alone: what was not seen earns no allowance."""
        if self.of_hides or not (self.inspected_mm and self.roll.width_mm):
            return None
        return points_per_100(self.points, self.inspected_mm, self.roll.width_mm, self.unit)

    @cached_property
    def not_graded_reason(self) -> str:
        """Why the roll cannot be graded. One that would fail even if all that was not seen were good has no reason."""
        unseen_percent, limit = 100 - self.inspected_percent, self.grading.max_uninspected_percent
        if not self.of_hides and self.roll.length_mm and self.roll.width_mm and self._is_over(self.roll.length_mm):
            return ""
        if self.stored.records_lost:
            return _RECORDS_LOST
        if self.of_hides:
            return ""
        if any(gap.unknown_length for gap in self.gaps):
            return "an unknown length passed without inspection"
        if not self.roll.length_mm:
            return "it has no length"
        if unseen_percent > limit + 1e-9:
            return f"{unseen_percent:.3g} % of its area was not inspected, and the limit is {limit:g} %"
        return "" if self.roll.width_mm else "its width was not measured"

    @property
    def grade(self) -> str:
        if self.not_graded_reason:
            return NOT_GRADED
        if self.of_hides:
            return BY_HIDE
        return FAIL if self._is_over(self.inspected_mm) else PASS

    def _is_over(self, length_mm: float) -> bool:
        """Whether the points exceed the allowance for this length of the full width."""
        return self.points > allowance_per_mm(self.roll.width_mm, self.grading) * exact(length_mm)

    @property
    def verdict(self) -> str:
        """The grade in a few words."""
        words = self.grade
        if words == BY_HIDE and self.hides:
            words += f" ({', '.join(f'{count} {grade}' for grade, count in self.hide_grades.items())})"
        return words if self.roll.ended_at else f"{words} so far"

    @cached_property
    def classes(self) -> dict[str, int]:
        """The number of defects with each label, the commonest first."""
        return dict(Counter(self.defects["label"].tolist()).most_common())

    @cached_property
    def labels(self) -> list[str]:
        """The line's classes and then the roll's others, in an order that seldom changes."""
        return [*self.config.line.classes, *sorted(self.classes.keys() - set(self.config.line.classes))]

    @cached_property
    def repeats(self) -> list[Repeat]:
        return find_repeats(self.defects, self.config.rollers)

    @cached_property
    def cut_plan(self) -> list[CutPiece] | None:
        """None for a roll that needs no cuts, or whose records cannot bear a plan."""
        if self.grade == PASS or self.points_per_100 is None or self.stored.records_lost:
            return None
        barred = barred_lengths(self.gaps, self.blind_areas, self.partial_gaps, self.grading)
        return plan_cuts(self.defects, barred, self.partial_gaps, self.roll.length_mm, self.roll.width_mm, self.grading)

    @cached_property
    def hides(self) -> list[GradedHide]:
        return grade_hides(self.stored, self.gaps, self.grading, self.not_graded_reason)

    def on_hide(self, graded: GradedHide) -> Defects:
        return self.defects[[self._places[number] for number in graded.defects]]

    @cached_property
    def _places(self) -> dict[int, int]:
        return {number: place for place, number in enumerate(self.defects["id"].tolist())}

    @property
    def hide_grades(self) -> dict[str, int]:
        """The number of hides in each grade that has any, the best first."""
        counts = Counter(hide.grade for hide in self.hides)
        names = (*(grade.name for grade in self.grading.hide_grades), REJECTED, NOT_GRADED)
        return {name: counts[name] for name in names if counts[name]}
