"""When a roll begins. A roll has one article, and choosing that and pressing New roll begin one roll between them."""

from msgspec.structs import asdict, replace

from flawline.alarm.coverage import CoverageRecorder
from flawline.alarm.defects import DefectRecorder
from flawline.alarm.gaps import GapRecorder
from flawline.alarm.rollout import ArticleChoice
from flawline.alarm.rolls import RollRecorder
from flawline.config.shifts import shift_at
from flawline.ipc.messages import NewRoll
from flawline.quality.changes import clean_text
from flawline.store.records import RollStart

SLIVER_MM = 2_000.0
JUST_AFTER_S, JUST_AFTER_MM = 30.0, 20_000.0
"""A roll that a change of article began takes the next name while it is a sliver, or within both of these."""
NO_ROLL_MM = 500.0
"""A roll that a person has just begun takes the next article while it is this short and has no defect."""
_STANDING_S, _STANDING_MM = 1.0, 1.0


class RollChanges:
    def __init__(
        self,
        start: RollStart,
        rolls: RollRecorder,
        coverage: CoverageRecorder,
        gaps: GapRecorder,
        defects: DefectRecorder,
    ) -> None:
        self.start = start
        """Of the present roll."""
        self._rolls, self._coverage, self._gaps, self._defects = rolls, coverage, gaps, defects

    def new_roll(self, details: NewRoll, live: ArticleChoice, wall_s: float, *, is_switching: bool) -> None:
        """Raises LineError for a text that is too long or cannot be printed."""
        details = NewRoll(**{key: clean_text(key, text) for key, text in asdict(details).items()})
        names_present = self.start is RollStart.AWAITS_NAME and self._has_just_begun(wall_s) and not is_switching
        if names_present:
            details = replace(details, operator=details.operator or self._rolls.present.operator)
        if names_present and self._length_mm:
            self._rolls.describe(_with_shift(details, live, wall_s))
        else:
            self._begin(details, live, wall_s)
        self.start = RollStart.AWAITS_ARTICLE if is_switching else RollStart.NAMED

    def run_article(self, choice: ArticleChoice, wall_s: float, *, is_switching: bool) -> None:
        """This article, or a new setup for it, has gone live. `is_switching` says that another is to follow."""
        if not self._rolls.is_open:
            self._begin(NewRoll(), choice, wall_s)
            self.start = RollStart.AWAITS_ARTICLE if is_switching else RollStart.SETTLED
        roll = self._rolls.present
        if roll.article != choice.name and not self._takes_another_article():
            self._begin(NewRoll(operator=roll.operator), choice, wall_s)
            self.start = RollStart.AWAITS_NAME
        self._store_article(choice)

    def note_no_switch(self) -> None:
        """No other article is on its way."""
        if self.start is RollStart.AWAITS_ARTICLE:
            self.start = RollStart.SETTLED

    def holds_back_verdicts(self, camera: str, wall_s: float) -> bool:
        """Whether the web stands at the end of a roll whose last lines still wait for the lines after them."""
        roll = self._rolls.present
        is_standing = self._length_mm <= _STANDING_MM and wall_s - roll.started_at > _STANDING_S
        return is_standing and self._coverage.recorded_mm(camera) < roll.start_mm

    @property
    def _length_mm(self) -> float:
        return self._coverage.front_mm - self._rolls.present.start_mm

    def _takes_another_article(self) -> bool:
        if self.start is RollStart.AWAITS_ARTICLE or not self._length_mm:
            return True
        return self.start is not RollStart.SETTLED and self._length_mm <= NO_ROLL_MM and not self._defects.roll_count

    def _has_just_begun(self, wall_s: float) -> bool:
        is_recent = wall_s - self._rolls.present.started_at <= JUST_AFTER_S
        return self._length_mm <= (JUST_AFTER_MM if is_recent else SLIVER_MM)

    def _begin(self, details: NewRoll, choice: ArticleChoice, wall_s: float) -> None:
        """It starts at the cameras' line of sight."""
        if self._rolls.begin(_with_shift(details, choice, wall_s), choice.name, self._coverage.front_mm, wall_s):
            self._defects.begin_roll()
        self._gaps.note_new_roll(wall_s)
        self._store_article(choice)

    def _store_article(self, choice: ArticleChoice) -> None:
        self._rolls.set_article(choice.name, choice.setup.config.roll_settings(choice.name).model_dump_json())


def _with_shift(details: NewRoll, choice: ArticleChoice, wall_s: float) -> NewRoll:
    return replace(details, shift=details.shift or shift_at(choice.setup.config.shifts, wall_s))
