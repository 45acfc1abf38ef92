"""The gaps in which nobody counted lines, and how much cloth is known to have passed in each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from flawline.quality.rolls import RollChange
from flawline.store.records import Stretch

MEASURED = "the line"

_SAME_PLACE_MM = 5.0
"""Cameras that stop together lie up to a line apart."""


@dataclass(frozen=True)
class UncountedGap:
    id: int
    """That of its first stretch."""
    recorded_mm: float
    """Where it lies among the stored positions, which leave out all that passed in such gaps."""
    reasons: tuple[str, ...]
    passed_mm: float | None
    source: str
    """Who gave `passed_mm`."""
    stretch_ids: tuple[int, ...]


def find_uncounted_gaps(stretches: Iterable[Stretch], changes: Iterable[RollChange]) -> list[UncountedGap]:
    """In order. What a person last stated holds, and otherwise what the line measured."""
    groups: list[list[Stretch]] = []
    for stretch in sorted((each for each in stretches if each.unknown_length), key=lambda s: (s.along_mm, s.id)):
        if groups and all(_stopped_together(other, stretch) for other in groups[-1]):
            groups[-1].append(stretch)
        else:
            groups.append([stretch])
    stated = {int(change.recorded): change for change in changes if change.kind == "gap"}
    gaps = []
    for group in groups:
        ids = tuple(sorted(stretch.id for stretch in group))
        passed_mm = _measured_mm(group)
        source = "" if passed_mm is None else MEASURED
        if statement := stated.get(ids[0]):
            passed_mm, source = float(statement.new), statement.author
        reasons = tuple(sorted({stretch.reason for stretch in group}))
        gaps.append(UncountedGap(ids[0], group[0].along_mm, reasons, passed_mm, source, ids))
    return gaps


def _measured_mm(group: Sequence[Stretch]) -> float | None:
    """By any camera whose encoder measured all of its own stretches."""
    by_camera: defaultdict[str, list[float | None]] = defaultdict(list)
    for stretch in group:
        by_camera[stretch.camera].append(stretch.passed_mm)
    return max((sum(filter(None, own)) for own in by_camera.values() if None not in own), default=None)


def _stopped_together(first: Stretch, second: Stretch) -> bool:
    """One camera has several stretches at one place if there were several causes."""
    return second.along_mm - first.along_mm <= (1e-6 if first.camera == second.camera else _SAME_PLACE_MM)
