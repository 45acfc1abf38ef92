"""Reading a worker's verdict: from a camera's pixels and bands to millimetres on the web."""

import math
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from flawline.alarm.tracker import WebFinding, WebMark
from flawline.ipc.messages import BadMessage, Outcome, StripResult, check_picture_shape
from flawline.reasons import Reason
from flawline_drivers.camera.base import CommonCameraSettings
from flawline_models.core.detector import JUDGED, BandStatus, BlindArea, Finding, Verdict
from flawline_models.core.strips import BAND_LINES, Pixels
from flawline_models.material.along_web.band import Mark
from flawline_models.material.along_web.follower import FollowedBands, WebFollower

NEWEST_LINES_SCORE = 1.25
"""Where the newest line cuts off a detector's filters, good material scores up to a tenth more than it finally will.
So in the last two bands a provisional finding must be this strong. A weaker one waits for more lines."""
_MAX_COLUMN = 1e6
_PICTURE_REACH_PX = 64


def reason_for(status: BandStatus) -> Reason:
    return Reason.INSPECTED if status is BandStatus.OK else Reason[status.name]


@dataclass
class ReadVerdict:
    """In millimetres on the endless web."""

    final: list[WebMark] = field(default_factory=list)
    provisional: list[WebFinding] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)
    """What became of each band, the provisional ones too."""
    edges_mm: list[tuple[float, float]] = field(default_factory=list)
    """The material's outermost edges in each final band that shows any."""


class VerdictReader:
    """Reads one camera's verdicts in their order."""

    def __init__(self, camera: CommonCameraSettings) -> None:
        self._camera = camera
        self._follower: WebFollower | None = None
        self._next_line = 0
        self._origin_mm = 0.0
        """Where the first line after the last break lies."""

    @property
    def pending_from_mm(self) -> float:
        """A finding may yet come that begins here."""
        return self._origin_mm + self._follower.pending_from * self._camera.mm_per_line if self._follower else math.inf

    def read(
        self, outcome: Outcome, result: StripResult, start_mm: float, rolls_mm: Sequence[float] = (), *, hides: bool
    ) -> ReadVerdict:
        """`start_mm` is the position of the outcome's first line. Between hides, an empty belt counts as inspected.

        A new roll, at each of `rolls_mm`, has its own edges and level, and the gap before it is no flaw.
        """
        verdict, read = checked_verdict(outcome, result), ReadVerdict()
        overview, first_line = verdict.overview, outcome.first_line
        expectation = replace(overview.expectation, hides=True) if hides else overview.expectation
        follower = self._follower
        goes_on = follower and (follower.expectation, follower.width_px) == (expectation, overview.width_px)
        if follower is None or not goes_on or first_line != self._next_line:
            read.final += self.finish()
            follower = self._follower = WebFollower(expectation, overview.width_px)
        self._next_line, self._origin_mm = first_line + outcome.lines, start_mm - first_line * self._camera.mm_per_line
        pictures = {verdict.findings[index]: picture for index, picture in result.pictures.items()}

        followed, band_mm = FollowedBands(), BAND_LINES * self._camera.mm_per_line
        roll_lines = [BAND_LINES * math.ceil((at - start_mm) / band_mm - 1e-6) for at in rolls_mm]
        starts = [line for line in roll_lines if 0 <= line < outcome.lines]
        for index, (start, end) in enumerate(pairwise([0, *starts, outcome.lines])):
            if index:
                followed.marks += follower.finish()
                follower = self._follower = WebFollower(expectation, overview.width_px)
            followed.extend(follower.follow(verdict, first_line, start, end))
        read.final += [self._on_web(mark, result.model, pictures) for mark in followed.marks]
        statuses, all_lines = followed.statuses, len(verdict.band_status) * BAND_LINES
        if expectation.hides:
            edges_px = _outermost(final_spans(verdict, outcome.lines))
        else:
            edges_px = [edges for edges, status in zip(followed.extents_px, statuses, strict=True) if status in JUDGED]
        read.edges_mm = [(self._camera.across_mm(left), self._camera.across_mm(right)) for left, right in edges_px]
        if len(statuses) < len(verdict.band_status):
            trial = deepcopy(follower).follow(verdict, first_line, outcome.lines, all_lines)
            statuses, newest_from = statuses + trial.statuses, first_line + all_lines - 2 * BAND_LINES
            read.provisional = [
                self._web_finding(mark, result.model, pictures)
                for mark in trial.marks
                if isinstance(mark, Finding) and (mark.y < newest_from or mark.score >= NEWEST_LINES_SCORE)
            ]
        read.reasons = [
            reason_for(BandStatus.OK if hides and each is BandStatus.NO_MATERIAL else each) for each in statuses
        ]
        return read

    def finish(self) -> list[WebMark]:
        """The web breaks here, or nothing is to be carried on from it."""
        follower, self._follower = self._follower, None
        return [self._on_web(mark, "", {}) for mark in follower.finish()] if follower else []

    def _on_web(self, mark: Mark, model: str, pictures: Mapping[Finding, Pixels]) -> WebMark:
        if isinstance(mark, Finding):
            return self._web_finding(mark, model, pictures)
        return BlindArea(*self._box_mm(mark), mark.cause)

    def _web_finding(self, found: Finding, model: str, pictures: Mapping[Finding, Pixels]) -> WebFinding:
        box_mm, picture = self._box_mm(found), _picture_of(found, pictures)
        return WebFinding(
            *box_mm, found.score, 0, 0, found.look, found.name, found.suspect, self._camera.name, model, picture
        )

    def _box_mm(self, mark: Mark) -> tuple[float, float, float, float]:
        camera = self._camera
        top_mm = self._origin_mm + mark.y * camera.mm_per_line
        return camera.across_mm(mark.x), top_mm, mark.width * camera.mm_per_px, mark.height * camera.mm_per_line


def checked_verdict(outcome: Outcome, result: StripResult) -> Verdict:
    """Raises BadMessage for a result that cannot be true."""
    if (verdict := result.verdict) is None:
        raise BadMessage("a result has no verdict")
    statuses, spans = verdict.band_status, verdict.spans
    if (statuses.dtype.name, statuses.ndim, spans.dtype.name, spans.shape[1:]) != ("uint8", 1, "int32", (3,)):
        raise BadMessage("a verdict's arrays have the wrong type or shape")
    if len(statuses) * BAND_LINES < outcome.lines or statuses.max(initial=0) >= len(BandStatus):
        raise BadMessage("a verdict's bands do not add up")
    if not verdict.overview.is_sound(len(statuses)):
        raise BadMessage("a verdict's overview cannot be true")
    for found in verdict.findings:
        if not (0 <= found.y - outcome.first_line < len(statuses) * BAND_LINES and 0 <= found.height <= BAND_LINES):
            raise BadMessage("a finding lies outside its strip")
        if not (0 <= found.x <= found.x + found.width < _MAX_COLUMN and math.isfinite(found.score)):
            raise BadMessage("a finding's numbers are out of range")
    for index, picture in result.pictures.items():
        check_picture_shape(picture.shape)
        if picture.dtype.kind != "u" or not 0 <= index < len(verdict.findings):
            raise BadMessage("a picture has the wrong type of pixels, or no finding")
    return verdict


def line_runs(reasons: Sequence[Reason], lines: int) -> Iterator[tuple[int, Reason]]:
    """The first `lines` of some bands, as runs of lines that share a reason."""
    for reason, bands in groupby(reasons):
        if run := min(lines, len(list(bands)) * BAND_LINES):
            yield run, reason
        lines -= run


def final_spans(verdict: Verdict, lines: int) -> NDArray[np.int32]:
    """Where the material lies in the first `lines`."""
    spans: NDArray[np.int32] = verdict.spans[verdict.spans[:, 0] * BAND_LINES < lines]
    return spans


def _outermost(spans: NDArray[np.int32]) -> list[tuple[float, float]]:
    edges: dict[int, tuple[float, float]] = {}
    for band, left, right in spans.tolist():
        edges[band] = (edges.get(band, (left,))[0], right)
    return list(edges.values())


def _picture_of(found: Finding, pictures: Mapping[Finding, Pixels]) -> Pixels | None:
    """A flaw that only the length of the web shows has no picture of its own, and takes one from its border."""
    if found in pictures or found.score < 1:
        return pictures.get(found)
    reach = _PICTURE_REACH_PX
    near = (
        picture
        for other, picture in pictures.items()
        if found.x - reach <= other.peak_x <= found.x + found.width + reach
        and found.y - reach <= other.peak_y <= found.y + found.height + reach
    )
    return next(near, None)
