"""Recording defects, and noting which of them the PLC and the subscribers are yet to hear of."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.alarm.tracker import Group, Tracked, WebFinding
from flawline.store.records import DISCARDED, LANE_MM, Defect, DefectState, State, Totals
from flawline_models.core.detector import Look
from flawline_models.core.shapes import SHAPES
from flawline_models.core.strips import Pixels

UNSETTLED: tuple[DefectState, ...] = ("open", "provisional")


@dataclass
class DefectUpdates:
    """What the process is to pass on, once the journal has it."""

    for_plc: list[Defect] = field(default_factory=list)
    """Defects that the PLC has not had."""
    for_subscribers: list[Defect] = field(default_factory=list)
    """Defects that are new, or in a new state."""
    pictures: dict[int, Pixels] = field(default_factory=dict)


class DefectRecorder:
    def __init__(
        self, state: State, totals: Totals, pixel_mm: tuple[float, float], rolls: RollRecorder, records: PendingRecords
    ) -> None:
        self.roll_count, self.boxes_taken = state.roll_defects, state.boxes_taken
        self.boxes_lost = 0
        self.label_counts, self.lane_counts = Counter(totals.defects), Counter(totals.lanes)
        self._pixel_mm, self._rolls, self._records = pixel_mm, rolls, records
        self._updates = DefectUpdates()
        self._unsettled: dict[int, Defect] = {}
        self._suspects: set[int] = set()

    def queue_untaken(self, stored: Iterable[Defect]) -> None:
        """Give the PLC again the boxes that it had not taken from an earlier process, and count those that are gone."""
        self._updates.for_plc += (untaken := [each for each in stored if each.box > self.boxes_taken])
        self.boxes_lost = max(0, self._records.last_ids.get("box", 0) - self.boxes_taken - len(untaken))

    def restore(self, defect: Defect, roll_start_mm: float) -> WebFinding:
        """Take up a defect that an earlier process left unsettled. Gives it as one finding, for the tracker.

        That is suspect, since the evidence on whether it was the camera's fault is gone, and is gathered anew.
        """
        self._unsettled[defect.id] = defect
        look = Look(defect.label) if defect.label in (Look.HOLE, Look.STAIN) else Look.PLAIN
        name = "" if defect.label in SHAPES else defect.label
        box = (defect.across_mm, roll_start_mm + defect.along_mm, defect.width_mm, defect.length_mm)
        return WebFinding(*box, defect.score, 0, 0, look, name, True, defect.camera, defect.model)

    def record(self, tracked: Tracked, suspects: set[int], article: str, wall_s: float) -> list[tuple[Defect, float]]:
        """Gives those that are new, changed or no longer suspect, each with the position at which its roll starts."""
        cleared, self._suspects = self._suspects - suspects, suspects
        changed = []
        for number, (state, group) in tracked.items():
            old, roll = self._unsettled.pop(number, None), self._rolls.at(group.top)
            defect = Defect(
                id=number,
                roll_id=roll.id,
                camera=group.strongest.camera,
                across_mm=round(group.left, 3),
                along_mm=round(max(0.0, group.top - roll.start_mm), 3),
                width_mm=round(group.right - group.left, 3),
                length_mm=round(group.bottom - group.top, 3),
                score=round(group.strongest.score, 3),
                label=group.label(*self._pixel_mm),
                state=state,
                model=group.strongest.model,
                article=old.article if old else article,
                seen_at=old.seen_at if old else wall_s,
                box=old.box if old else self._records.next_id("box"),
            )
            if state in UNSETTLED:
                self._unsettled[number] = defect
            if defect != old:
                self._records.add(defect)
                self._note_update(defect, old, group)
                self._count(defect, is_new=old is None)
            if defect != old or number in cleared:
                changed.append((defect, roll.start_mm))
        return changed

    def begin_roll(self) -> None:
        self.roll_count = 0

    def note_taken(self, box: int) -> None:
        """The PLC has taken the boxes up to this one from its queue."""
        self.boxes_taken = max(self.boxes_taken, box)

    def take_updates(self) -> DefectUpdates:
        updates, self._updates = self._updates, DefectUpdates()
        return updates

    def _note_update(self, defect: Defect, old: Defect | None, group: Group) -> None:
        if old is None:
            self._updates.for_plc.append(defect)
        if old is None or old.state != defect.state:
            self._updates.for_subscribers.append(defect)
        picture = group.strongest.picture
        if picture is not None and (old is None or (old.score, old.state) != (defect.score, defect.state)):
            self._updates.pictures[defect.id] = picture

    def _count(self, defect: Defect, *, is_new: bool) -> None:
        if defect.roll_id == self._rolls.present.id:
            self.roll_count += is_new - (defect.state in DISCARDED)
        if defect.state == "final":
            self.label_counts[defect.label] += 1
            self.lane_counts[int((defect.across_mm + defect.width_mm / 2) // LANE_MM) * LANE_MM] += 1
