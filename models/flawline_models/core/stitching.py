"""Joining findings into defects. The result does not depend on the batches in which they come."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

from flawline_models.core.detector import Finding
from flawline_models.core.shapes import shape_label

F = TypeVar("F", bound=Finding)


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


@dataclass(eq=False, slots=True)
class FindingGroup(Generic[F]):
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

    def label(self, px_across: float = 1.0, px_along: float = 1.0) -> str:
        """The classifier's name or else the shape, given the size of a pixel in the group's units."""
        width, height = round((self.right - self.left) / px_across), round((self.bottom - self.top) / px_along)
        return self.strongest.name or shape_label(width, height, self.strongest.look)


class Stitcher(Generic[F]):
    """Works in any one unit of length; `pixel` is a pixel's size in it, across and along the web."""

    def __init__(self, join_px: tuple[int, int], pixel: tuple[float, float] = (1.0, 1.0)) -> None:
        self.open: list[FindingGroup[F]] = []
        self.join_px = join_px
        self.pixel = pixel

    def add(self, finding: F, source: Hashable = None) -> FindingGroup[F]:
        """The group that now holds the finding."""
        left, top, right, bottom = finding.x, finding.y, finding.x + finding.width, finding.y + finding.height
        # Half a pixel more keeps rounding from deciding a gap of exactly `join_px`.
        across, along = (self.join_px[0] + 0.5) * self.pixel[0], (self.join_px[1] + 0.5) * self.pixel[1]
        touched = [
            group
            for group in self.open
            if group.left - across < right and left < group.right + across and top < group.bottom + along
            if any(
                old.left < right and left < old.right and old.top < bottom and top < old.bottom
                for old in reversed(group.frontier)
            )
        ]
        reach = _Reach(left - across, top - along, right + across, bottom + along, source)
        new = FindingGroup(left, top, right, bottom, finding, [reach])
        if not touched:
            self.open.append(new)
            return new
        group = touched[0]
        for other in (*touched[1:], new):
            group.left, group.right = min(group.left, other.left), max(group.right, other.right)
            group.top, group.bottom = min(group.top, other.top), max(group.bottom, other.bottom)
            group.strongest = max(group.strongest, other.strongest, key=strength)
            group.tags |= other.tags
            group.frontier += other.frontier
        for other in touched[1:]:
            self.open.remove(other)
        return group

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

    def fork(self) -> "Stitcher[F]":
        """A copy to try provisional findings on."""
        twin: Stitcher[F] = Stitcher(self.join_px, self.pixel)
        twin.open = [replace(group, tags=set(group.tags), frontier=list(group.frontier)) for group in self.open]
        return twin
