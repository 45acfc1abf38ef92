"""From one camera's verdicts between two breaks to its defects and what it could not see, in pixels."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from flawline_models.core.detector import BandStatus, BlindArea, Finding, Verdict
from flawline_models.core.stitching import FindingGroup, Stitcher
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.material.along_web.band import Mark
from flawline_models.material.along_web.enclosed import HoleFinder
from flawline_models.material.along_web.follower import WebFollower


class DefectAssembler:
    def __init__(self, join_px: tuple[int, int]) -> None:
        self.groups: list[FindingGroup[Finding]] = []
        self.blind_areas: list[BlindArea] = []
        """Whole bands too. Those that follow each other in the same columns are one."""
        self.blind_lines = defaultdict[BandStatus, float](float)
        """For each cause, the lines that it took. A line that is blind in part counts by that part of its material."""
        self._stitcher, self._holes = Stitcher[Finding](join_px), HoleFinder()
        self._follower: WebFollower | None = None
        self._extents_px: list[tuple[float, float]] = []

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
                self._note_blind(BlindArea(0, top, overview.width_px, lines, status), 1.0)
            if overview.expectation.hides:
                self._stitch(list(self._holes.add_row(top, top + lines, spans.get(index, []))))
        pending_from = min(self._follower.pending_from, self._holes.pending_from)
        self.groups += self._stitcher.close(min(strip.first_line + strip.lines, pending_from))

    def finish(self) -> None:
        if self._follower:
            self._stitch(self._follower.finish())
        self.groups += self._stitcher.close(math.inf)
        self.groups.sort(key=lambda group: (group.bottom, group.left, group.top))

    def _stitch(self, marks: list[Mark]) -> None:
        for mark in marks:
            if isinstance(mark, Finding):
                self._stitcher.add(mark)
            else:
                self._stitcher.withdraw(mark)
                left, right = self._extents_px[int(mark.y + mark.height - 1) // BAND_LINES]
                self._note_blind(mark, min(1.0, mark.width / max(1.0, right - left)))

    def _note_blind(self, area: BlindArea, share: float) -> None:
        self.blind_lines[area.cause] += share * area.height
        for index, old in enumerate(self.blind_areas):
            if (old.x, old.width, old.cause, old.y + old.height) == (area.x, area.width, area.cause, area.y):
                self.blind_areas[index] = replace(old, height=old.height + area.height)
                return
        self.blind_areas.append(area)
