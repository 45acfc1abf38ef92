"""Everything that follows from a roll's records and its settings."""

from collections import Counter
from functools import cached_property

from flawline.config import LineConfig
from flawline.quality.blind_areas import find_partial_gaps
from flawline.quality.change_log import LoggedChange, change_log
from flawline.quality.cut_positions import LocatedPiece, locate_pieces
from flawline.quality.cutting import barred_lengths, plan_cuts
from flawline.quality.hide_grading import NOT_GRADED, REJECTED, GradedHide, grade_hides
from flawline.quality.points import UNITS, Defects, allowance_per_mm, exact, points_per_100, unit_points
from flawline.quality.positions import RollPositions
from flawline.quality.rejection import LongRun, count_full_width, find_long_runs, is_over_full_width_limit
from flawline.quality.repeats import Repeat, find_repeats
from flawline.quality.roll_settings import settings_of
from flawline.quality.rolls import StoredRoll
from flawline.quality.uncounted import UncountedGap, find_uncounted_gaps

PASS, FAIL, BY_HIDE = "pass", "fail", "by hide"

_RECORDS_LOST = "some of its records could not be stored"


class Assessment:
    """All positions are on the roll, except those in `stored`."""

    def __init__(self, stored: StoredRoll, config: LineConfig) -> None:
        self.stored, self.config = stored, config
        self.settings = settings_of(stored.roll, stored.changes, config)
        self.grading = self.settings.grading
        self.unit = UNITS[self.grading.units]
        self.uncounted_gaps = find_uncounted_gaps(stored.stretches, stored.changes)
        self.positions = RollPositions(self.uncounted_gaps, stored.roll.length_mm)
        self.placed = self.positions.place(stored)
        self.roll = roll = self.placed.roll
        self.defects, self.blind_areas = self.placed.defects, self.placed.blind_areas
        self.of_hides = bool(stored.hides) or self.settings.hides
        self.gaps = self.positions.gaps(stored)
        self.unknown_length = any(gap.unknown_length for gap in self.gaps)
        self.partial_gaps = find_partial_gaps(self.blind_areas, self.gaps, roll.length_mm, roll.width_mm)
        lost_mm = sum(gap.length_mm for gap in self.gaps) + sum(gap.lost_mm for gap in self.partial_gaps)
        self.inspected_mm = roll.length_mm - lost_mm if roll.length_mm - lost_mm > 1e-6 else 0.0
        """The inspected area, as a length of the full width."""

    @cached_property
    def points(self) -> int:
        return int(unit_points(self.defects, self.roll.length_mm, self.grading).sum())

    @cached_property
    def long_runs(self) -> list[LongRun]:
        return [] if self.of_hides else find_long_runs(self.defects, self.gaps, self.blind_areas, self.grading)

    @cached_property
    def full_width_defects(self) -> int:
        return count_full_width(self.defects, self.roll.width_mm)

    @property
    def inspected_percent(self) -> float | None:
        """None while a gap's length is unknown."""
        if self.unknown_length:
            return None
        return 100 * self.inspected_mm / self.roll.length_mm if self.roll.length_mm else 0.0

    @property
    def points_per_100(self) -> float | None:
        """Over the inspected area alone: what was not seen earns no allowance."""
        if self.of_hides or not (self.inspected_mm and self.roll.width_mm):
            return None
        return points_per_100(self.points, self.inspected_mm, self.roll.width_mm, self.unit)

    @cached_property
    def not_graded_reason(self) -> str:
        """Why the roll cannot be graded. One that is above a limit for its whole known area has no reason."""
        if self.settings.fails_despite_gaps and not self.of_hides and self._fails(self.roll.length_mm):
            return ""
        if self.stored.records_lost:
            return _RECORDS_LOST
        if self.of_hides:
            return ""
        if self.inspected_percent is None:
            return "an unknown length passed without inspection"
        if not self.roll.length_mm:
            return "it has no length"
        unseen_percent, limit = 100 - self.inspected_percent, self.grading.max_uninspected_percent
        if unseen_percent > limit + 1e-9:
            return f"{unseen_percent:.3g} % of its area was not inspected, and the limit is {limit:g} %"
        return "" if self.roll.width_mm else "its width was not measured"

    @property
    def grade(self) -> str:
        if self.not_graded_reason:
            return NOT_GRADED
        if self.of_hides:
            return BY_HIDE
        return FAIL if self._fails(self.inspected_mm) else PASS

    @property
    def reason(self) -> str:
        """Why the roll is not graded, or what fails it whatever its points."""
        if self.grade != FAIL:
            return self.not_graded_reason
        unit, grading, reasons = self.unit, self.grading, []
        if self.long_runs:
            run = max(self.long_runs, key=lambda run: run.length_mm)
            reasons.append(
                f"a defect runs for {unit.show(run.length_mm)} from {unit.show(run.along_mm)}, "
                f"and the limit is {grading.max_running:g} {unit.symbol}"
            )
        if is_over_full_width_limit(count := self.full_width_defects, self.inspected_mm, grading):
            reasons.append(
                f"it has {count} full-width defect{'s' * (count > 1)} in {unit.show(self.inspected_mm, 1)}, "
                f"and the limit is {grading.max_full_width:g} per 100 {unit.symbol}"
            )
        return "; ".join(reasons)

    def _fails(self, length_mm: float) -> bool:
        """With the allowances for this length of the full width."""
        if self.long_runs:
            return True
        if not (self.roll.length_mm and self.roll.width_mm):
            return False
        if self.points > allowance_per_mm(self.roll.width_mm, self.grading) * exact(length_mm):
            return True
        return is_over_full_width_limit(self.full_width_defects, length_mm, self.grading)

    @cached_property
    def change_log(self) -> list[LoggedChange]:
        return change_log(self.stored.changes, self.unit)

    @property
    def uncounted_places(self) -> list[tuple[UncountedGap, float]]:
        """Each uncounted gap, and where it starts."""
        return list(zip(self.uncounted_gaps, self.positions.starts_mm, strict=True))

    @property
    def unknown_gaps_mm(self) -> dict[int, float]:
        """The position of each gap whose length is still unknown, by its id, in order."""
        return {gap.id: at_mm for gap, at_mm in self.uncounted_places if gap.passed_mm is None}

    @property
    def verdict(self) -> str:
        """The grade in a few words."""
        words = self.grade
        if words == BY_HIDE and self.hides:
            words += f" ({', '.join(f'{count} {grade}' for grade, count in self.hide_grades.items())})"
        return words if self.roll.ended_at else f"{words} so far"

    @property
    def verdict_with_reason(self) -> str:
        return f"{self.verdict}, because {self.reason}" if self.reason else self.verdict

    @cached_property
    def classes(self) -> dict[str, int]:
        """The number of defects with each label, the commonest first."""
        return dict(Counter(self.defects["label"].tolist()).most_common())

    @cached_property
    def labels(self) -> list[str]:
        """The line's classes and then the roll's others, in an order that seldom changes."""
        return [*self.settings.classes, *sorted(self.classes.keys() - set(self.settings.classes))]

    @cached_property
    def repeats(self) -> list[Repeat]:
        return find_repeats(self.defects, self.settings.rollers)

    @cached_property
    def cut_plan(self) -> list[LocatedPiece] | None:
        """None for a roll that needs no cuts, or whose records cannot bear a plan."""
        if self.grade == PASS or self.points_per_100 is None or self.stored.records_lost:
            return None
        barred = barred_lengths(self.gaps, self.blind_areas, self.partial_gaps, self.long_runs, self.grading)
        roll = self.roll
        pieces = plan_cuts(self.defects, barred, self.partial_gaps, roll.length_mm, roll.width_mm, self.grading)
        return locate_pieces(pieces, self.unknown_gaps_mm, roll)

    @cached_property
    def hides(self) -> list[GradedHide]:
        return grade_hides(self.placed, self.gaps, self.grading, self.not_graded_reason)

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
