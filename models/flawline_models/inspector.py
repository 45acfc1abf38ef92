"""The one path from pixels to defects, for the line's workers and for pictures alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.classifier import GOOD, UNKNOWN, Classifier, cut_crop
from flawline_models.core.detector import BandStatus, BlindArea, Detector, Finding, Verdict
from flawline_models.core.stitching import FindingGroup, Stitcher
from flawline_models.core.strips import BAND_LINES, STRIP_LINES, Pixels, Strip, StripCutter
from flawline_models.material.along_web.assembly import DefectAssembler

MIN_SIDE_PX = 32
MAX_WIDTH_PX = 32768
_MOST_BLIND_SHARE = 0.05


@dataclass(frozen=True, slots=True)
class Box:
    """A defect in a picture, in pixels."""

    x: int
    y: int
    width: int
    height: int
    score: float
    label: str


class PictureStatus(StrEnum):
    """That a picture was judged, or why more than a twentieth of it was not."""

    OK = "ok"
    NO_MATERIAL = "no material"
    DARK = "dark"
    SATURATED = "saturated"
    WRONG_ARTICLE = "wrong article"
    LIGHT_STEP = "light step"
    LOST_PACKETS = "lost packets"
    DIRTY_LENS = "dirty lens"
    DEAD_PIXELS = "dead pixels"
    TOO_SMALL = f"too small: under {MIN_SIDE_PX} px"
    TOO_WIDE = f"wider than {MAX_WIDTH_PX} px"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Inspection:
    status: PictureStatus
    inspected_share: float
    """The share of the material's area that was judged."""
    defects: list[Box]
    scores: NDArray[np.float32]
    """Spans the picture in square cells; NaN where nothing was judged."""
    blind_areas: list[BlindArea] = field(default_factory=list)


class Inspector:
    """An article's detectors and its classifier, as one."""

    def __init__(
        self, detectors: Sequence[Detector], classifier: Classifier | None = None, *, good_removes: bool = False
    ) -> None:
        self._detectors, self._classifier, self._good_removes = detectors, classifier, good_removes
        crop_reach = classifier.crop_px // 2 + 1 if classifier else 0
        self.context_lines = max(crop_reach, *(detector.context_lines for detector in detectors))
        self.join_px = (max(d.join_px[0] for d in detectors), max(d.join_px[1] for d in detectors))

    def judge(self, strip: Strip) -> Verdict:
        """Findings come band by band. The first detector says where the material lies."""
        verdicts = [detector.judge(strip.with_context(detector.context_lines)) for detector in self._detectors]
        merged = verdicts[0] if len(verdicts) == 1 else _merge(verdicts, strip)
        findings = sorted(merged.findings, key=lambda found: (found.y // BAND_LINES, found.x, found.y))
        return replace(merged, findings=self._named(findings, strip))

    def strongest_findings(self, findings: Sequence[Finding]) -> list[Finding]:
        """The strongest finding of each defect's part in one strip. A whole defect's strongest is always among them."""
        if not any(finding.score >= 1 for finding in findings):
            return []
        stitcher = Stitcher[Finding](self.join_px)
        for finding in findings:
            stitcher.add(finding)
        return [group.strongest for group in stitcher.open if group.strongest.score >= 1]

    def inspect(self, pixels: Pixels, strip_lines: int = STRIP_LINES) -> Inspection:
        """Judge a picture as the line would judge that piece of web."""
        height, width = pixels.shape[:2]
        if min(height, width) < MIN_SIDE_PX or width > MAX_WIDTH_PX:
            status = PictureStatus.TOO_SMALL if width <= MAX_WIDTH_PX else PictureStatus.TOO_WIDE
            return Inspection(status, 0.0, [], np.full((1, 1), np.nan, np.float32))
        cutter, assembler, maps = StripCutter(self.context_lines, strip_lines), DefectAssembler(self.join_px), []
        for strip in (*cutter.add(np.ascontiguousarray(pixels)), *cutter.finish()):
            assembler.add(strip, verdict := self.judge(strip))
            maps.append(verdict.scores)
        assembler.finish()
        defects = [
            _box(group) for group in assembler.groups if group.strongest.score >= 1 and group.strongest.name != GOOD
        ]
        blind_shares = {cause: lines / height for cause, lines in assembler.blind_lines().items()}
        return Inspection(
            _picture_status(blind_shares, hides=verdict.overview.expectation.hides),
            max(0.0, 1 - sum(blind_shares.values())),
            defects,
            np.concatenate(maps),
            assembler.blind_areas,
        )

    def _named(self, findings: list[Finding], strip: Strip) -> list[Finding]:
        """The name GOOD is left on a finding only where that label is to remove its defect."""
        if self._classifier is None:
            return findings
        names = {}
        for strongest in self.strongest_findings(findings):
            label = self._classifier.classify(crop_at_peak(strip, strongest, self._classifier.crop_px)).label
            names[strongest] = "" if label == UNKNOWN or (label == GOOD and not self._good_removes) else label
        return [replace(finding, name=names[finding]) if finding in names else finding for finding in findings]


def _box(group: FindingGroup[Finding]) -> Box:
    left, top = round(group.left), round(group.top)
    return Box(left, top, round(group.right) - left, round(group.bottom) - top, group.strongest.score, group.label())


def _picture_status(blind_shares: dict[BandStatus, float], *, hides: bool) -> PictureStatus:
    """The belt around a hide is no fault, unless the picture is mostly belt."""
    if hides and blind_shares.get(BandStatus.NO_MATERIAL, 0) <= 0.5:
        blind_shares = blind_shares | {BandStatus.NO_MATERIAL: 0}
    if sum(blind_shares.values()) <= _MOST_BLIND_SHARE:
        return PictureStatus.OK
    return PictureStatus[max(blind_shares, key=blind_shares.__getitem__).name]


def crop_at_peak(strip: Strip, finding: Finding, side_px: int) -> Pixels:
    row = int(finding.peak_y) - strip.first_line + strip.above
    return cut_crop(strip.pixels, int(finding.peak_x), row, side_px)


def _merge(verdicts: list[Verdict], strip: Strip) -> Verdict:
    """Several detectors' results as one. A band counts as judged only if all of them could judge it."""
    cell_px = min(verdict.cell_px for verdict in verdicts)
    rows, columns = -(-strip.lines // cell_px), -(-strip.pixels.shape[1] // cell_px)
    maps = [
        each.scores.repeat(each.cell_px // cell_px, 0).repeat(each.cell_px // cell_px, 1)[:rows, :columns]
        for each in verdicts
    ]
    return Verdict(
        [finding for verdict in verdicts for finding in verdict.findings],
        np.fmax.reduce(maps),
        cell_px,
        np.maximum.reduce([verdict.band_status for verdict in verdicts]),
        verdicts[0].spans,
        verdicts[0].overview,
    )
