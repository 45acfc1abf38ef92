"""Marking what a detector found in one picture against its mask."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Flags
from flawline_models.inspector import Box, Inspection

NEAR_PX = 16
"""A box this close to the mask touches it."""
_UNJUDGED = np.float32(-1e30)


@dataclass(frozen=True)
class ScoringOptions:
    """How pictures are marked."""

    from_column: int = 0
    """Everything left of this is ignored."""
    blocks: tuple[int, int] | None = None
    """The height and width of the blocks that are marked too."""


@dataclass(frozen=True)
class PictureScore:
    is_good: bool
    peak: float
    """The highest score near the mask, or anywhere in a good picture."""
    unseen: float
    """The share of the picture that was not judged."""
    strays: list[Box]
    """Boxes that touch no defect: false alarms, if the picture is good."""
    touching: list[Box] = field(default_factory=list)
    found: bool = False
    overlap: float | None = None
    """The best intersection over union of a box with a part of the mask."""
    good_blocks: tuple[int, int] = (0, 0)
    bad_blocks: tuple[int, int] = (0, 0)
    """Each of these two: how many were judged rightly, and how many there are."""


def score_picture(
    result: Inspection, shape: tuple[int, ...], is_good: bool, mask: Flags | None, options: ScoringOptions
) -> PictureScore | None:
    """None if the mask is empty. A defective picture with no mask counts as found by any box."""
    first = options.from_column
    boxes = [box for box in result.defects if box.x + box.width > first]
    scores = np.where(np.isnan(result.scores), _UNJUDGED, result.scores)
    scores = cv2.resize(scores, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    peak, unseen = float(scores[:, first:].max()), float(np.mean(scores[:, first:] == _UNJUDGED))
    if is_good:
        return PictureScore(True, peak, unseen, boxes)
    if mask is None:
        return PictureScore(False, peak, unseen, [], boxes, bool(boxes))
    marked = (mask & (np.arange(shape[1]) >= first)).view(np.uint8)
    if not marked.any():
        return None
    near = cv2.dilate(marked, np.ones((2 * NEAR_PX + 1,) * 2, np.uint8))
    touching = [box for box in boxes if near[box.y : box.y + box.height, box.x : box.x + box.width].any()]
    fitting = [box for box in touching if box.width * box.height <= _largest_area(marked)]
    parts = _parts(marked, near) if fitting else []
    return PictureScore(
        False,
        float(scores[near > 0].max()),
        unseen,
        [box for box in boxes if box not in touching],
        touching,
        bool(fitting),
        max((_overlap(box, part) for box in fitting for part in parts), default=None),
        *(_mark_blocks(scores, marked, options.blocks) if options.blocks else ()),
    )


def _largest_area(marked: NDArray[np.uint8]) -> float:
    """A box that is far larger than the defect, or is just most of the picture, has not found it."""
    _, _, width, height = cv2.boundingRect(marked)
    return min(4 * (width + 4 * NEAR_PX) * (height + 4 * NEAR_PX), max(marked.size / 2, 1.5 * width * height))


def _parts(marked: NDArray[np.uint8], near: cv2.typing.MatLike) -> list[cv2.typing.Rect]:
    """The box of the whole mask, and of each group of marks that lie near each other."""
    _, groups, places, _ = cv2.connectedComponentsWithStats(near)
    parts = [cv2.boundingRect(marked)]
    for group, (left, top, width, height, _) in enumerate(places[1:].tolist(), 1):
        area = slice(top, top + height), slice(left, left + width)
        x, y, across, along = cv2.boundingRect(marked[area] & (groups[area] == group))
        parts.append((left + x, top + y, across, along))
    return parts


def _overlap(box: Box, part: cv2.typing.Rect) -> float:
    left, top, width, height = part
    across = min(box.x + box.width, left + width) - max(box.x, left)
    along = min(box.y + box.height, top + height) - max(box.y, top)
    shared = max(0, across) * max(0, along)
    return shared / (box.width * box.height + width * height - shared)


def _mark_blocks(
    scores: cv2.typing.MatLike, marked: NDArray[np.uint8], block: tuple[int, int]
) -> tuple[tuple[int, int], tuple[int, int]]:
    """A block is flagged from a median score of 1. It is defective if over a tenth is marked, and good if none is."""
    rows, columns = len(marked) // block[0], marked.shape[1] // block[1]
    if not rows * columns:
        return (0, 0), (0, 0)
    scores, marks = (
        plane[: rows * block[0], : columns * block[1]].reshape(rows, block[0], columns, block[1])
        for plane in (scores, marked)
    )
    flagged, share = np.median(scores, axis=(1, 3)) >= 1, marks.mean((1, 3))
    good, bad = ~flagged[share == 0], flagged[share > 0.1]
    return (int(good.sum()), len(good)), (int(bad.sum()), len(bad))
