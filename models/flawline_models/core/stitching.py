"""Joining findings into defects. The result does not depend on the batches in which they come."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from flawline_models.core.detector import BlindArea, Finding, Look
from flawline_models.core.shapes import is_elongated, shape_label
from flawline_models.core.strips import BAND_LINES

LINE_GAP_LINES, LINE_DRIFT_PX = 512, 12
"""A faint line along the web fades in and out. Its pieces are one defect across a gap this long and that wide."""
BAR_GAP_PX = 1024
"""The same for the pieces of a bar across the web."""
_WIDE_PX, _WIDE_JOIN_PX = 512, (128, 128)
"""A finding this wide upsets a detector around it, and may go on in the selvedge. So it joins across these gaps."""
_Direction = Literal["", "along", "across"]


def strength(finding: Finding) -> tuple[float, float, float]:
    """A key that ranks findings with no ties."""
    return finding.score, -finding.y, -finding.x


class _Reach(NamedTuple):
    """The area around a finding within which another joins it."""

    left: float
    top: float
    right: float
    bottom: float
    source: Hashable
    direction: _Direction = ""
    """If set, only a finding that runs the same way joins here."""


@dataclass(eq=False, slots=True)
class FindingGroup[F: Finding]:
    """Findings that hang together: a defect, once the strongest of them reaches a score of 1."""

    left: float
    top: float
    right: float
    bottom: float
    strongest: F
    frontier: list[_Reach]
    """Where a later finding could still join."""
    tags: set[int] = field(default_factory=set)
    """The caller's marks, which are pooled when groups meet."""
    has_hole: bool = False
    suspect: bool = False
    """Whether all of its findings that reach a score of 1 may be the camera's fault."""

    def label(self, px_across: float = 1.0, px_along: float = 1.0) -> str:
        """The classifier's name or else the shape, given the size of a pixel in the group's units."""
        width, height = round((self.right - self.left) / px_across), round((self.bottom - self.top) / px_along)
        return self.strongest.name or shape_label(width, height, Look.HOLE if self.has_hole else self.strongest.look)


class Stitcher[F: Finding]:
    """Works in any one unit of length; `pixel` is a pixel's size in it, across and along the web."""

    def __init__(self, join_px: tuple[int, int], pixel: tuple[float, float] = (1.0, 1.0)) -> None:
        self.open: list[FindingGroup[F]] = []
        self.join_px = join_px
        self.pixel = pixel

    def add(self, finding: F, source: Hashable = None) -> FindingGroup[F]:
        """The group that now holds the finding."""
        left, top, right, bottom = finding.x, finding.y, finding.x + finding.width, finding.y + finding.height
        frontier = self._reaches(finding, source)
        near, far = frontier[0], frontier[-1]
        # A wide finding reaches further to its sides than those that it meets there.
        beyond = max(0.0, left - near.left - (self.join_px[0] + 0.5) * self.pixel[0])
        touched = [
            group
            for group in self.open
            if any(
                old.left - beyond < right and left < old.right + beyond and old.top < bottom and top < old.bottom
                for old in reversed(group.frontier)
                if old.direction in ("", far.direction)
            )
        ]
        new = FindingGroup(left, top, right, bottom, finding, frontier)
        new.has_hole, new.suspect = finding.look is Look.HOLE, finding.suspect or finding.score < 1
        if not touched:
            self.open.append(new)
            return new
        group = touched[0]
        for other in (*touched[1:], new):
            group.left, group.right = min(group.left, other.left), max(group.right, other.right)
            group.top, group.bottom = min(group.top, other.top), max(group.bottom, other.bottom)
            group.strongest = max(group.strongest, other.strongest, key=strength)
            group.tags |= other.tags
            group.has_hole |= other.has_hole
            group.suspect &= other.suspect
            group.frontier += other.frontier
        for other in touched[1:]:
            self.open.remove(other)
        return group

    def withdraw(self, area: BlindArea, source: Hashable = None) -> None:
        """This source was blind here: forget the suspect groups that run on through the area's last band."""
        last_band = area.y + area.height - BAND_LINES * self.pixel[1]
        self.open = [
            group
            for group in self.open
            if not (group.suspect and group.left < area.x + area.width and area.x < group.right)
            or not any(
                old.left < area.x + area.width and area.x < old.right and old.bottom > last_band
                for old in group.frontier
                if old.source == source
            )
        ]

    def cut(self, position: float, source: Hashable = None) -> None:
        """The web breaks here in this source's view: nothing that it saw so far joins what lies beyond."""
        limit = position - self.pixel[1] / 2
        for group in self.open:
            group.frontier = [
                old._replace(bottom=limit) if old.source == source and old.bottom > limit else old
                for old in group.frontier
            ]

    def close(self, horizon: float) -> list[FindingGroup[F]]:
        """The groups that can grow no more, given that no later finding starts before `horizon`."""
        for group in self.open:
            group.frontier = [old for old in group.frontier if old.bottom > horizon]
        closed = [group for group in self.open if not group.frontier]
        self.open = [group for group in self.open if group.frontier]
        return sorted(closed, key=lambda group: (group.bottom, group.left, group.top))

    def fork(self) -> Stitcher[F]:
        """A copy to try provisional findings on."""
        twin: Stitcher[F] = Stitcher(self.join_px, self.pixel)
        twin.open = [replace(group, tags=set(group.tags), frontier=list(group.frontier)) for group in self.open]
        return twin

    def _reaches(self, finding: F, source: Hashable) -> list[_Reach]:
        """Where any finding joins this one; and where one joins that runs the same way, if this is part of a line."""
        width_px, height_px = round(finding.width / self.pixel[0]), round(finding.height / self.pixel[1])

        def reach(across_px: int, along_px: int, direction: _Direction = "") -> _Reach:
            # Half a pixel more keeps rounding from deciding a gap of exactly that size.
            across, along = (across_px + 0.5) * self.pixel[0], (along_px + 0.5) * self.pixel[1]
            right, bottom = finding.x + finding.width, finding.y + finding.height
            return _Reach(finding.x - across, finding.y - along, right + across, bottom + along, source, direction)

        across_px, along_px = self.join_px
        if width_px >= _WIDE_PX and finding.score >= 1:
            across_px, along_px = max(across_px, _WIDE_JOIN_PX[0]), max(along_px, _WIDE_JOIN_PX[1])
        if finding.suspect:  # What a detector makes of a shadow before it begins is to go with it.
            along_px = max(along_px, _WIDE_JOIN_PX[1])
        if finding.look in (Look.LINE, Look.STUCK):
            return [reach(across_px, along_px), reach(LINE_DRIFT_PX, max(along_px, LINE_GAP_LINES), "along")]
        if is_elongated(width_px, height_px):
            return [reach(across_px, along_px), reach(max(across_px, BAR_GAP_PX), along_px, "across")]
        return [reach(across_px, along_px)]
