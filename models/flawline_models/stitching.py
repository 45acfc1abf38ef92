"""Joining findings into defects. The result does not depend on the order or the batches in which they come."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from flawline_models.detector import Finding
from flawline_models.shapes import shape_label


def strength(finding: Finding) -> tuple[float, float, float]:
    """A key that ranks findings with no ties."""
    return finding.score, -finding.y, -finding.x


@dataclass(eq=False, slots=True)
class Group:
    """Findings that hang together: a defect, once the strongest of them reaches a score of 1."""

    left: float
    top: float
    right: float
    bottom: float
    strongest: Finding
    tags: set[int] = field(default_factory=set)
    """The caller's marks, which are pooled when groups meet."""
    frontier: list[tuple[Hashable, Finding]] = field(default_factory=list)
    """The findings that a later one could still touch, each with its source."""

    def label(self, px_across: float = 1.0, px_along: float = 1.0) -> str:
        """The classifier's name or else the shape, given the size of a pixel in the group's units."""
        width, height = round((self.right - self.left) / px_across), round((self.bottom - self.top) / px_along)
        return self.strongest.name or shape_label(width, height, self.strongest.look)


class Stitcher:
    """Works in any one unit of length; `pixel` is a pixel's size in it, across and along the web."""

    def __init__(self, join_px: tuple[int, int], pixel: tuple[float, float] = (1.0, 1.0)) -> None:
        self.open: list[Group] = []
        self._pixel = pixel
        self.set_reach(join_px)

    def set_reach(self, join_px: tuple[int, int]) -> None:
        # Half a pixel more keeps rounding from deciding a gap of exactly `join_px`.
        self._across, self._along = ((gap + 0.5) * size for gap, size in zip(join_px, self._pixel, strict=True))

    def add(self, finding: Finding, source: Hashable = None) -> Group:
        """The group that now holds the finding."""
        left, right = finding.x - self._across, finding.x + finding.width + self._across
        top, bottom = finding.y - self._along, finding.y + finding.height + self._along
        touched = [
            group
            for group in self.open
            if group.left < right and left < group.right and top < group.bottom
            if any(
                old.x < right and left < old.x + old.width and old.y < bottom and top < old.y + old.height
                for _, old in reversed(group.frontier)
            )
        ]
        new = Group(finding.x, finding.y, finding.x + finding.width, finding.y + finding.height, finding)
        new.frontier.append((source, finding))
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

    def cut(self, source: Hashable = None) -> None:
        """The web breaks in this source's view: nothing that it saw before joins what comes after."""
        for group in self.open:
            group.frontier = [entry for entry in group.frontier if entry[0] != source]

    def close(self, horizon: float) -> list[Group]:
        """The groups that can grow no more, given that no later finding starts before `horizon`."""
        for group in self.open:
            group.frontier = [(s, old) for s, old in group.frontier if old.y + old.height + self._along > horizon]
        closed = [group for group in self.open if not group.frontier]
        self.open = [group for group in self.open if group.frontier]
        return sorted(closed, key=lambda group: (group.bottom, group.left, group.top))

    def fork(self) -> "Stitcher":
        """A copy to try provisional findings on."""
        twin = Stitcher((0, 0), self._pixel)
        twin._across, twin._along = self._across, self._along
        twin.open = [replace(group, tags=set(group.tags), frontier=list(group.frontier)) for group in self.open]
        return twin
