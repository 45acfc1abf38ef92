"""Rectangles on the web, and the area that they cover together."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple


class Rectangle(NamedTuple):
    """Left and right lie across the web, top and bottom along it."""

    left_mm: float
    top_mm: float
    right_mm: float
    bottom_mm: float

    @property
    def width_mm(self) -> float:
        return self.right_mm - self.left_mm

    @property
    def area_mm2(self) -> float:
        return self.width_mm * (self.bottom_mm - self.top_mm)


def parts_within(rectangles: Iterable[Rectangle], frame: Rectangle) -> list[Rectangle]:
    left_mm, top_mm, right_mm, bottom_mm = frame
    return [
        Rectangle(max(left, left_mm), max(top, top_mm), min(right, right_mm), min(bottom, bottom_mm))
        for left, top, right, bottom in rectangles
        if bottom > top_mm and top < bottom_mm and right > left_mm and left < right_mm
    ]


def covered_widths(rectangles: Iterable[Rectangle]) -> Iterator[tuple[float, float, float]]:
    """The top, the bottom and the covered width of each length of web that has any, in order. Overlaps count once."""
    waiting = sorted(rectangles, key=lambda each: -each.top_mm)
    present: list[Rectangle] = []
    for top_mm, bottom_mm in pairwise(sorted({at for each in waiting for at in (each.top_mm, each.bottom_mm)})):
        while waiting and waiting[-1].top_mm <= top_mm:
            present.append(waiting.pop())
        present = sorted(each for each in present if each.bottom_mm > top_mm)
        if present:
            width_mm, reached_mm = 0.0, present[0].left_mm
            for each in present:
                if each.right_mm > reached_mm:
                    width_mm, reached_mm = width_mm + each.right_mm - max(each.left_mm, reached_mm), each.right_mm
            yield top_mm, bottom_mm, width_mm


def covered_mm2(rectangles: Iterable[Rectangle]) -> float:
    return sum((bottom_mm - top_mm) * width_mm for top_mm, bottom_mm, width_mm in covered_widths(rectangles))
