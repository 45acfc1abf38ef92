"""One camera's verdicts, band by band, in the light of the web that went before."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

from flawline_models.core.detector import JUDGED, BandStatus, Finding, Verdict
from flawline_models.core.overview import BLOCK_PX, Expectation
from flawline_models.core.strips import BAND_LINES
from flawline_models.material.along_web.band import Band, Mark
from flawline_models.material.along_web.edge_lines import EdgeLines
from flawline_models.material.along_web.full_width import FullWidthWatch
from flawline_models.material.along_web.occlusions import HiddenRun, OcclusionWatch, run_finding
from flawline_models.material.along_web.other_article import OtherArticleWatch
from flawline_models.material.along_web.sensor_lines import SensorLineWatch
from flawline_models.material.background import VISIBLE, looks_like

_STATUSES = tuple(BandStatus)
_MISLED_SHARE = 0.5


@dataclass
class FollowedBands:
    marks: list[Mark] = field(default_factory=list)
    """Findings and blind areas, in the order in which they are to be stitched. Some begin in earlier strips."""
    statuses: list[BandStatus] = field(default_factory=list)
    extents_px: list[tuple[float, float]] = field(default_factory=list)
    """For each band, the columns between which there should be material: for hides, the whole picture."""

    def extend(self, later: FollowedBands) -> None:
        self.marks += later.marks
        self.statuses += later.statuses
        self.extents_px += later.extents_px


class WebFollower:
    """It lasts from one break in the web to the next. Where the strips were cut changes nothing."""

    def __init__(self, expectation: Expectation, width_px: int) -> None:
        self.expectation, self.width_px = expectation, width_px
        self._first_line: int | None = None
        self._extent_px = (0.0, float(width_px))
        self._misled_by_light = False
        """Some detectors take all cloth for a flaw once the light has changed. Until that ends, they judge nothing."""
        self._edges: EdgeLines | None = None
        self._full_width = FullWidthWatch(expectation)
        self._occlusions = OcclusionWatch()
        self._sensor_lines = SensorLineWatch()
        self._other_article = OtherArticleWatch(expectation)

    @property
    def pending_from(self) -> float:
        """No later finding is to join what lies before this line, or before the next band."""
        return min(self._full_width.pending_from, self._other_article.pending_from)

    def follow(self, verdict: Verdict, first_line: int, start: int, end: int) -> FollowedBands:
        """The lines from `start` to `end` of a strip, counted from its `first_line`."""
        overview, followed = verdict.overview, FollowedBands()
        findings, odd_runs = defaultdict[int, list[Finding]](list), defaultdict[int, list[HiddenRun]](list)
        for finding in verdict.findings:
            findings[int(finding.y - first_line) // BAND_LINES].append(finding)
        for index, first, after in overview.odd_runs.tolist():
            odd_runs[index].append(HiddenRun(first * BLOCK_PX, min(after * BLOCK_PX, self.width_px)))
        rows = slice(start // BAND_LINES, -(-end // BAND_LINES))
        columns = (overview.cloth_level, overview.edges_px, overview.sharp, overview.margins, overview.pattern)
        values = zip(
            *(each[rows].tolist() for each in (verdict.band_status, *columns, overview.strangeness)), strict=True
        )
        for index, (status, level, edges_px, sharp, margins, pattern, strangeness) in enumerate(values, rows.start):
            top, bottom = first_line + index * BAND_LINES, first_line + min((index + 1) * BAND_LINES, end)
            looks = (pattern, strangeness, overview.levels[index])
            band = Band(top, bottom, _STATUSES[status], level, edges_px, sharp, margins, *looks)
            followed.marks += self._step(band, findings.get(index, []), odd_runs.get(index, []))
            followed.statuses.append(band.status)
            followed.extents_px.append(self._extent_px)
        return followed

    def finish(self) -> list[Mark]:
        """The web breaks after the last band."""
        return [*self._occlusions.finish(self._extent_px)]

    def _step(self, band: Band, findings: list[Finding], odd_runs: list[HiddenRun]) -> list[Mark]:
        hides = self.expectation.hides
        whole = None if hides else self._full_width.step(band, *self._extent_px)
        if self._misled_by_light and band.status in JUDGED:
            flagged_px = sum(finding.width for finding in findings)
            self._misled_by_light = flagged_px > _MISLED_SHARE * (self._extent_px[1] - self._extent_px[0])
            band.status = BandStatus.LIGHT_STEP if self._misled_by_light else band.status
        self._misled_by_light |= band.status is BandStatus.LIGHT_STEP
        marks: list[Mark] = []
        if band.status in JUDGED or (hides and band.status is BandStatus.NO_MATERIAL):
            self._first_line = band.top if self._first_line is None else self._first_line
            hidden: list[HiddenRun] = []
            if band.level > 0 and not hides:
                marks += self._other_article.step(band, *self._extent_px)
                self._edges = self._edges or EdgeLines(self.expectation, self.width_px, band)
                bites, hidden = self._edges.step(band)
                marks += bites
                self._extent_px = self._edges.lines_px
                if dimmed := self._full_width.dimmed(band):
                    hidden = [dimmed, *(run for run in hidden if run.right < dimmed.left or dimmed.right < run.left)]
                    odd_runs = [run for run in odd_runs if run.right < dimmed.left or dimmed.right < run.left]
            if (hides or band.level > 0) and (hidden or odd_runs or self._occlusions):
                marks += self._judge_runs(band, hidden, odd_runs)
                findings = [finding for finding in findings if not self._occlusions.hides(finding)]
            if findings or self._sensor_lines:
                marks += self._sensor_lines.step(band, findings, self._sharp_edges(band))
            if band.status is BandStatus.WRONG_ARTICLE:
                marks = self._other_article.without_flood(marks)
        return [whole, *marks] if whole else marks

    def _judge_runs(self, band: Band, hidden: list[HiddenRun], odd_runs: list[HiddenRun]) -> list[Mark]:
        """Light runs, and dark ones that show the background, are flaws. The others may be shadows."""
        level = band.level if band.level > 0 else self.expectation.level
        background = self._edges.background if self._edges else (self.expectation.background or (math.nan,))[0]
        marks: list[Mark] = []
        for run in odd_runs:
            own_level = band.level_between(run.left, run.right)
            if own_level > level or (background >= VISIBLE and looks_like(own_level, background)):
                marks.append(run_finding(band, run, self._extent_px, own_level, level, background))
            else:
                hidden.append(replace(run, inherited=band.top == self._first_line))
        marks += self._occlusions.step(band, hidden, self._extent_px, level, background)
        if self._edges:
            for side in self._occlusions.real_edges:
                self._edges.accept_edge(side, band)
        return marks

    def _sharp_edges(self, band: Band) -> tuple[float, float]:
        """The lines of those edges that are sharp and lie on them; NaN for the others."""
        left, right = (
            line if sharp and abs(line - edge) <= self.expectation.edge_tolerance_px else math.nan
            for line, edge, sharp in zip(self._extent_px, band.edges_px, band.sharp, strict=True)
        )
        return left, right
