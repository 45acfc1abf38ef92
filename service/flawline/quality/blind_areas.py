"""How much of a roll's width its blind areas hide, in the lengths that are otherwise inspected."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from flawline.quality.coverage import Gap
from flawline.quality.rectangles import Rectangle, covered_widths, parts_within
from flawline.remedies import remedy_between
from flawline.store.records import StoredBlindArea


@dataclass(frozen=True)
class PartialGap:
    """A length of the roll in which a constant share of the width was not inspected."""

    along_mm: float
    end_mm: float
    share: float

    @property
    def lost_mm(self) -> float:
        """Its unseen area, as a length of the full width."""
        return (self.end_mm - self.along_mm) * self.share


def rectangle_of(area: StoredBlindArea) -> Rectangle:
    return Rectangle(area.across_mm, area.along_mm, area.across_mm + area.width_mm, area.along_mm + area.length_mm)


def remedy_for(area: StoredBlindArea) -> str:
    return remedy_between(area.reason, area.across_mm, area.across_mm + area.width_mm)


def find_partial_gaps(
    areas: Sequence[StoredBlindArea], gaps: Sequence[Gap], length_mm: float, width_mm: float
) -> list[PartialGap]:
    """In order, within the roll, and apart from each other and from the gaps. With no width, an area hides it all."""
    if not areas:
        return []
    rectangles = [*map(rectangle_of, areas), *(Rectangle(0.0, gap.along_mm, math.inf, gap.end_mm) for gap in gaps)]
    on_roll = parts_within(rectangles, Rectangle(-math.inf, 0.0, math.inf, length_mm))
    return [
        PartialGap(top_mm, bottom_mm, min(1.0, blind_mm / width_mm) if width_mm else 1.0)
        for top_mm, bottom_mm, blind_mm in covered_widths(on_roll)
        if math.isfinite(blind_mm)
    ]


def lost_before_mm(partial_gaps: Sequence[PartialGap], places_mm: Sequence[float]) -> list[float]:
    """The unseen area before each place, as a length of the full width."""
    totals_mm = [0.0, *accumulate(gap.lost_mm for gap in partial_gaps)]
    ends_mm = [at for gap in partial_gaps for at in (gap.along_mm, gap.end_mm)]
    lost_mm: list[float] = np.interp(places_mm, [0.0, *ends_mm], np.repeat(totals_mm, 2)[:-1]).tolist()
    return lost_mm
