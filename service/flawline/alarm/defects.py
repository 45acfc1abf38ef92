"""What happens to a defect once it is known: its record, its box for the PLC, and the rules."""

from dataclasses import dataclass, field

from flawline.alarm.ledger import Ledger
from flawline.alarm.rules import Rulebook
from flawline.alarm.signals import Signals
from flawline.alarm.tracker import Sighting, Track, Tracker
from flawline.config.articles import Article
from flawline.store.records import Defect, State, Totals
from flawline_drivers.plc.base import DefectBox
from flawline_models.core.shapes import SHAPES
from flawline_models.core.strips import Pixels

LANE_MM = 100


@dataclass
class News:
    """What the process is to tell the world, once the journal has it."""

    boxes: list[Defect] = field(default_factory=list)
    """Defects that are new to the PLC."""
    changes: list[Defect] = field(default_factory=list)
    """Defects that are new, or in a new state."""
    pictures: dict[int, Pixels] = field(default_factory=dict)


class DefectDesk:
    def __init__(
        self, state: State, totals: Totals, ledger: Ledger, signals: Signals, pixel_mm: tuple[float, float]
    ) -> None:
        self.tracker = Tracker(pixel_mm, lambda: state.next_id("defect"))
        self.news = News()
        self._state, self._totals, self._ledger, self._signals = state, totals, ledger, signals
        self._rulebook = Rulebook(())
        self._unsettled: dict[int, Defect] = {}

    def use(self, article: Article, join_px: tuple[int, int]) -> None:
        self.tracker.min_size_mm, self.tracker.stitcher.join_px = article.min_defect_mm, join_px
        if article.rules != self._rulebook.rules:
            self._rulebook = Rulebook(article.rules or ())

    def restore(self, defects: list[Defect]) -> None:
        """Take up the unsettled defects of an earlier process. Rules that they had met do not act again."""
        starts_mm = {roll.id: roll.start_mm for roll in self._state.rolls}
        tracks = []
        for defect in defects:
            if defect.state in ("open", "provisional") and defect.roll_id in starts_mm:
                left, top = defect.across_mm, starts_mm[defect.roll_id] + defect.along_mm
                look, name = (defect.label, "") if defect.label in SHAPES else ("", defect.label)
                box = (left, top, defect.width_mm, defect.length_mm)
                sighting = Sighting(*box, defect.score, 0, 0, look, name, defect.camera, defect.model)
                tracks.append(
                    Track(defect.id, defect.state, left, top, left + box[2], top + box[3], defect.label, sighting)
                )
                self._rulebook.apply(tracks[-1])
                self._unsettled[defect.id] = defect
        self.tracker.restore(tracks)

    def settle(self, horizon_mm: float, now_s: float, wall_s: float) -> None:
        for track in self.tracker.settle(horizon_mm):
            defect = self._record(track, wall_s)
            for rule in self._rulebook.apply(track):
                if rule.action == "warn":
                    self._signals.warn(now_s)
                elif rule.action == "mark":
                    self._signals.mark_at(track.top + rule.distance_mm)
                elif self._signals.stop(reason := _stop_reason(defect, rule.count, rule.within_m)):
                    self._ledger.log("stop", reason, wall_s)

    def _record(self, track: Track, wall_s: float) -> Defect:
        state, old = self._state, self._unsettled.pop(track.id, None)
        roll = self._ledger.roll_at(track.top)
        defect = Defect(
            id=track.id,
            roll_id=roll.id,
            camera=track.strongest.camera,
            across_mm=round(track.left, 3),
            along_mm=round(max(0.0, track.top - roll.start_mm), 3),
            width_mm=round(track.right - track.left, 3),
            length_mm=round(track.bottom - track.top, 3),
            score=round(track.strongest.score, 3),
            label=track.label,
            state=track.state,
            model=track.strongest.model,
            article=old.article if old else state.article,
            seen_at=old.seen_at if old else wall_s,
            box=old.box if old else state.next_id("box"),
        )
        self._ledger.keep(defect)
        if defect.state in ("open", "provisional"):
            self._unsettled[defect.id] = defect
        if old is None:
            self.news.boxes.append(defect)
        if old is None or old.state != defect.state:
            self.news.changes.append(defect)
        if track.strongest.picture is not None and (
            old is None or (old.score, old.state) != (defect.score, defect.state)
        ):
            self.news.pictures[defect.id] = track.strongest.picture
        if roll is self._ledger.roll:
            state.roll_defects += (old is None) - (defect.state in ("withdrawn", "merged"))
        if defect.state == "final":
            lane = int((defect.across_mm + defect.width_mm / 2) // LANE_MM) * LANE_MM
            self._totals.defects[defect.label] = self._totals.defects.get(defect.label, 0) + 1
            self._totals.lanes[lane] = self._totals.lanes.get(lane, 0) + 1
        return defect


def plc_box(defect: Defect, classes: tuple[str, ...]) -> DefectBox:
    """A class's number is its place in `classes`, from 1; any other class is 0."""
    number = classes.index(defect.label) + 1 if defect.label in classes else 0
    place = (defect.across_mm, defect.along_mm, defect.width_mm, defect.length_mm)
    return DefectBox(defect.box, defect.id, *place, defect.score, number, defect.label)


def _stop_reason(defect: Defect, count: int, within_m: float) -> str:
    what = f"{defect.label} of {defect.width_mm:.0f} × {defect.length_mm:.0f} mm"
    return f"{f'{count} defects within {within_m:g} m' if count > 1 else what} at {defect.along_mm / 1000:.2f} m"
