"""Which lengths of a roll were not inspected by every camera, and why."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from flawline.reasons import Reason
from flawline.store.records import Stretch

NO_VERDICT = "no verdict"


@dataclass(frozen=True)
class Gap:
    along_mm: float
    length_mm: float
    reasons: tuple[str, ...]
    unknown_length: bool = False
    """Any length of web may have passed here, beyond `length_mm`."""

    @property
    def end_mm(self) -> float:
        return self.along_mm + self.length_mm


def find_gaps(stretches: Iterable[Stretch], length_mm: float, cameras: int) -> list[Gap]:
    """In order, and apart from each other. What a camera has no record of counts as not inspected."""
    by_camera: defaultdict[str, list[Stretch]] = defaultdict(list)
    for stretch in stretches:
        by_camera[stretch.camera].append(stretch)
    silent: list[list[Stretch]] = [[]] * (cameras - len(by_camera))
    return merge_gaps(gap for own in (*by_camera.values(), *silent) for gap in _camera_gaps(own, length_mm))


def merge_gaps(found: Iterable[Gap]) -> list[Gap]:
    gaps: list[Gap] = []
    for gap in sorted(found, key=lambda gap: gap.along_mm):
        if gaps and gap.along_mm <= (last := gaps[-1]).end_mm + 1e-6:
            gaps[-1] = replace(
                last,
                length_mm=max(last.end_mm, gap.end_mm) - last.along_mm,
                reasons=tuple(sorted({*last.reasons, *gap.reasons})),
                unknown_length=last.unknown_length or gap.unknown_length,
            )
        else:
            gaps.append(gap)
    return gaps


def _camera_gaps(stretches: Sequence[Stretch], length_mm: float) -> Iterator[Gap]:
    # A roll's ends fall between two lines, which leaves up to one line's length without a record.
    slack_mm = 1e-3 + max((stretch.length_mm / stretch.lines for stretch in stretches if stretch.lines), default=0)
    reached_mm = 0.0
    for stretch in sorted(stretches, key=lambda stretch: stretch.along_mm):
        start_mm, end_mm = min(stretch.along_mm, length_mm), min(stretch.along_mm + stretch.length_mm, length_mm)
        if start_mm > reached_mm + slack_mm:
            yield Gap(reached_mm, start_mm - reached_mm, (NO_VERDICT,))
        if stretch.unknown_length or (stretch.reason != Reason.INSPECTED and end_mm > start_mm):
            yield Gap(start_mm, end_mm - start_mm, (stretch.reason,), stretch.unknown_length)
        reached_mm = max(reached_mm, end_mm)
    if length_mm > reached_mm + slack_mm:
        yield Gap(reached_mm, length_mm - reached_mm, (NO_VERDICT,))
