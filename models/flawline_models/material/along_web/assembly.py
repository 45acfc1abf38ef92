"""From one camera's verdicts between two breaks to its defects and what it could not see, in pixels."""

import math
from collections import defaultdict, deque
from itertools import groupby
from operator import itemgetter

import numpy as np

from flawline_models.core.arrays import Flags
from flawline_models.core.detector import BandStatus, BlindArea, Finding, Verdict
from flawline_models.core.stitching import FindingGroup, Stitcher
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.material.along_web.band import Mark
from flawline_models.material.along_web.enclosed import HoleFinder
from flawline_models.material.along_web.follower import WebFollower
from flawline_models.material.along_web.tears import find_tears, leather_row

_JITTER_PX = 32
_MOST_GROWING = 80
"""Only so many of the newest blind areas may grow by the next."""


class DefectAssembler:
    def __init__(self, join_px: tuple[int, int]) -> None:
        self.groups: list[FindingGroup[Finding]] = []
        self.blind_areas: list[BlindArea] = []
        """Whole bands too. Those that follow each other in the same columns are one."""
        self._stitcher, self._holes = Stitcher[Finding](join_px), HoleFinder()
        self._follower: WebFollower | None = None
        self._extents_px: list[tuple[float, float]] = []
        self._growing = deque[int](maxlen=_MOST_GROWING)
        self._leather: list[Flags] = []
        """A row for each band, in cells as wide as a band is long."""

    def add(self, strip: Strip, verdict: Verdict) -> None:
        overview = verdict.overview
        self._follower = self._follower or WebFollower(overview.expectation, overview.width_px)
        followed = self._follower.follow(verdict, strip.first_line, 0, strip.lines)
        self._extents_px += followed.extents_px
        self._stitch(followed.marks)
        spans = {band: [row[1:] for row in rows] for band, rows in groupby(verdict.spans.tolist(), itemgetter(0))}
        for index, status in enumerate(followed.statuses):
            top = strip.first_line + index * BAND_LINES
            lines = min(BAND_LINES, strip.lines - index * BAND_LINES)
            if status is not BandStatus.OK:
                self._note_blind(BlindArea(0, top, overview.width_px, lines, status))
            if overview.expectation.hides:
                self._stitch(list(self._holes.add_row(top, top + lines, spans.get(index, []))))
                self._leather.append(leather_row(spans.get(index, []), overview.width_px, BAND_LINES))
        pending_from = min(self._follower.pending_from, self._holes.pending_from)
        self.groups += self._stitcher.close(min(strip.first_line + strip.lines, pending_from))

    def finish(self) -> None:
        if self._follower:
            self._stitch(self._follower.finish())
        if self._leather:
            self._stitch(list(find_tears(np.array(self._leather), 0, 0, BAND_LINES)))
        self.groups += self._stitcher.close(math.inf)
        self.groups.sort(key=lambda group: (group.bottom, group.left, group.top))

    def blind_lines(self) -> dict[BandStatus, float]:
        """The lines that each cause took. One that is blind in part counts by that part of its material, once."""
        by_band = defaultdict[int, list[BlindArea]](list)
        for area in sorted(self.blind_areas, key=lambda area: area.x):
            for band in range(int(area.y) // BAND_LINES, math.ceil((area.y + area.height) / BAND_LINES)):
                by_band[band].append(area)
        lines = defaultdict[BandStatus, float](float)
        for band, areas in by_band.items():
            left, right = self._extents_px[band]
            reached = left
            for area in areas:
                end = max(reached, min(right, area.x + area.width))
                share = max(0.0, end - max(reached, area.x)) / max(1.0, right - left)
                lines[area.cause] += share * min(BAND_LINES, area.y + area.height - band * BAND_LINES)
                reached = end
        return lines

    def _stitch(self, marks: list[Mark]) -> None:
        for mark in marks:
            if isinstance(mark, Finding):
                self._stitcher.add(mark)
            else:
                self._stitcher.withdraw(mark)
                self._note_blind(mark)

    def _note_blind(self, area: BlindArea) -> None:
        for index in self._growing:
            old = self.blind_areas[index]
            left, right = min(old.x, area.x), max(old.x + old.width, area.x + area.width)
            if (old.cause, old.y + old.height) == (area.cause, area.y) and right - left <= area.width + _JITTER_PX:
                self.blind_areas[index] = BlindArea(left, old.y, right - left, old.height + area.height, area.cause)
                return
        self._growing.appendleft(len(self.blind_areas))
        self.blind_areas.append(area)
