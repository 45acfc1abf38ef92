"""From findings to defects that keep their identity: from first sight, through provisional verdicts, to their end."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from flawline.store.records import DefectState
from flawline_models.core.classifier import GOOD
from flawline_models.core.detector import BlindArea, Finding
from flawline_models.core.stitching import FindingGroup, Stitcher
from flawline_models.core.strips import BAND_LINES, Pixels

SUSPECT_MM = 500.0
"""A defect that may be the camera's fault stops the machine only when it ends, or has run this far."""
_ENDED_BANDS = 4


@dataclass(frozen=True, slots=True)
class WebFinding(Finding):
    """A finding in millimetres on the endless web."""

    camera: str = ""
    model: str = ""
    picture: Pixels | None = field(default=None, compare=False)


WebMark = WebFinding | BlindArea
Group = FindingGroup[WebFinding]
Tracked = dict[int, tuple[DefectState, Group]]
"""Defects by their id, each with its state and its findings."""


class Tracker:
    def __init__(self, pixel_mm: tuple[float, float], next_id: Callable[[], int]) -> None:
        self._stitcher = Stitcher[WebFinding]((0, 0), pixel_mm)
        self._min_size_mm = 0.0
        self._next_id = next_id
        self._provisional: dict[str, list[WebFinding]] = {}
        self._unsettled: Tracked = {}

    def configure(self, join_px: tuple[int, int], min_size_mm: float) -> None:
        self._stitcher.join_px, self._min_size_mm = join_px, min_size_mm

    def restore(self, number: int, state: DefectState, whole: WebFinding) -> None:
        """Take up a defect that an earlier process left unsettled, so that it goes on under its id."""
        self._unsettled[number] = (
            state,
            Group(whole.x, whole.y, whole.x + whole.width, whole.y + whole.height, whole, []),
        )
        if state == "open":
            self._stitcher.add(whole, whole.camera).tags.add(number)
        else:
            self._provisional.setdefault(whole.camera, []).append(whole)

    def add_final(self, camera: str, marks: Iterable[WebMark], cuts_mm: Iterable[float] = ()) -> None:
        """Marks come band by band. Nothing is joined across the cuts, which lie among them."""
        cuts = deque(cuts_mm)
        for mark in marks:
            while cuts and mark.y >= cuts[0] - 1e-6:
                self.cut(camera, cuts.popleft())
            if isinstance(mark, BlindArea):
                self._stitcher.withdraw(mark, camera)
            else:
                self._stitch([mark])
        for cut_mm in cuts:
            self.cut(camera, cut_mm)

    def set_provisional(self, camera: str, findings: list[WebFinding]) -> None:
        """These replace the camera's earlier provisional findings."""
        self._provisional[camera] = findings

    def keep_provisional(self, camera: str) -> None:
        """No final verdict will come on these lines, so the provisional one stands."""
        self._stitch(self._provisional.pop(camera, ()))

    def cut(self, camera: str, position_mm: float) -> None:
        """The web breaks here in this camera's view."""
        self._stitcher.cut(position_mm, camera)

    def settle(self, horizon_mm: float) -> Tracked:
        """Every defect that was unsettled or is new, given that no later finding starts before the horizon."""
        tracked: Tracked = {}
        for group in self._stitcher.close(horizon_mm):
            if group.tags and self._is_defect(group):
                tracked[min(group.tags)] = "final", group
        for group in self._stitcher.open:
            if group.tags and self._is_defect(group):
                tracked[min(group.tags)] = "open", replace(group)
        for group in filter(self._is_defect, self._with_provisional()):
            number = min(group.tags) if group.tags else self._identify(group, set(tracked))
            tracked[number] = "open" if group.tags else "provisional", group
        gone: Tracked = {
            number: ("merged" if any(self._near(old, new) for _, new in tracked.values()) else "withdrawn", old)
            for number, (_, old) in self._unsettled.items()
            if number not in tracked
        }
        self._unsettled = {number: (state, group) for number, (state, group) in tracked.items() if state != "final"}
        return tracked | gone

    def suspects(self, newest_mm: float) -> set[int]:
        """After `settle`: the defects that still run at this position, and may yet prove to be the camera's fault."""
        ended_mm = newest_mm - _ENDED_BANDS * BAND_LINES * self._stitcher.pixel[1]
        return {
            number
            for number, (_, group) in self._unsettled.items()
            if group.suspect and group.bottom > ended_mm and group.bottom - group.top < SUSPECT_MM
        }

    def _stitch(self, findings: Iterable[WebFinding]) -> None:
        """Ids are given in the findings' order, so they do not depend on the strips either."""
        for finding in findings:
            group = self._stitcher.add(finding, finding.camera)
            if not group.tags and self._is_defect(group):
                group.tags.add(self._identify(group, {tag for other in self._stitcher.open for tag in other.tags}))

    def _with_provisional(self) -> list[Group]:
        """The open groups as they would be if the provisional findings were final; none if there are no such."""
        if not any(self._provisional.values()):
            return []
        trial = self._stitcher.fork()
        for camera, findings in self._provisional.items():
            for finding in findings:
                trial.add(finding, camera)
        return trial.open

    def _is_defect(self, group: Group) -> bool:
        size_mm = max(group.right - group.left, group.bottom - group.top)
        return group.strongest.score >= 1 and group.strongest.name != GOOD and size_mm >= self._min_size_mm - 1e-6

    def _identify(self, group: Group, taken: set[int]) -> int:
        """The id of the provisional defect that this group confirms, or a new one."""
        for number, (state, earlier) in self._unsettled.items():
            if state == "provisional" and number not in taken and self._near(earlier, group):
                return number
        return self._next_id()

    def _near(self, a: Group, b: Group) -> bool:
        across, along = (gap * size for gap, size in zip(self._stitcher.join_px, self._stitcher.pixel, strict=True))
        return max(a.left - b.right, b.left - a.right) <= across and max(a.top - b.bottom, b.top - a.bottom) <= along
