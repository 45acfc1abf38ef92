"""What `flawline inspect` says of the parts of a picture that it could not judge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from flawline.reasons import Reason
from flawline.remedies import WHOLE_WIDTH, remedy_between
from flawline_models.core.detector import BlindArea
from flawline_models.inspector import Inspection, PictureStatus


@dataclass(frozen=True)
class PictureFault:
    """A blind area in pixels."""

    x: int
    y: int
    width: int
    height: int
    reason: Reason
    remedy: str


def picture_faults(areas: Iterable[BlindArea], width_px: int, mm_per_px: float) -> list[PictureFault]:
    """Areas that touch and have one cause are joined, since their sides jitter from band to band."""
    joined: list[BlindArea] = []
    for area in sorted(areas, key=lambda each: each.y):
        is_whole = area.width >= width_px
        for index, old in enumerate(joined):
            touches = area.y <= old.y + old.height and area.x < old.x + old.width and old.x < area.x + area.width
            if touches and (old.cause, old.width >= width_px) == (area.cause, is_whole):
                left, right = min(old.x, area.x), max(old.x + old.width, area.x + area.width)
                height = max(old.height, area.y + area.height - old.y)
                joined[index] = BlindArea(left, old.y, right - left, height, area.cause)
                break
        else:
            joined.append(area)
    return [_with_remedy(area, width_px, mm_per_px) for area in joined if area.width > 0]


def headline(result: Inspection, defect_count: int) -> str:
    if result.status is PictureStatus.OK:
        return f"{defect_count} found"
    if not defect_count and result.inspected_share < 1e-6:
        return f"not judged, {result.status}"
    return f"{defect_count} found; {100 * (1 - result.inspected_share):.0f} % not judged, {result.status}"


def fault_lines(result: Inspection, faults: Sequence[PictureFault]) -> list[str]:
    """Each remedy once. In a picture that is otherwise good, lines with no material are the belt around a hide."""
    belt = WHOLE_WIDTH[Reason.NO_MATERIAL] if result.status is PictureStatus.OK else ""
    return list(dict.fromkeys(f"{fault.reason}: {fault.remedy}" for fault in faults if fault.remedy != belt))


def _with_remedy(area: BlindArea, width_px: int, mm_per_px: float) -> PictureFault:
    reason, right = Reason[area.cause.name], area.x + area.width
    is_whole = area.width >= width_px and reason in WHOLE_WIDTH
    remedy = WHOLE_WIDTH[reason] if is_whole else remedy_between(reason, area.x * mm_per_px, right * mm_per_px)
    return PictureFault(round(area.x), round(area.y), round(right) - round(area.x), round(area.height), reason, remedy)
