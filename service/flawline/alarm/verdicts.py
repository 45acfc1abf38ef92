"""Reading a worker's verdict: from a camera's pixels and bands to millimetres on the web."""

import math
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from flawline.alarm.tracker import WebFinding
from flawline.ipc.messages import BadMessage, Outcome, StripResult, check_picture_shape
from flawline.reasons import Reason
from flawline_drivers.camera.base import CommonCameraSettings
from flawline_models.core.detector import BandStatus, Verdict
from flawline_models.core.strips import BAND_LINES

NEWEST_LINES_SCORE = 1.25
"""Where the newest line cuts off a detector's filters, good material scores up to a tenth more than it finally will.
So in the last two bands a provisional finding must be this strong. A weaker one waits for more lines."""
_MAX_COLUMN = 1e6
_REASONS = [Reason.INSPECTED if status is BandStatus.OK else Reason[status.name] for status in BandStatus]


def checked_verdict(outcome: Outcome, result: StripResult) -> Verdict:
    """Raises BadMessage for a result that cannot be true."""
    if (verdict := result.verdict) is None:
        raise BadMessage("a result has no verdict")
    statuses, spans = verdict.band_status, verdict.spans
    if (statuses.dtype.name, statuses.ndim, spans.dtype.name, spans.shape[1:]) != ("uint8", 1, "int32", (3,)):
        raise BadMessage("a verdict's arrays have the wrong type or shape")
    if len(statuses) * BAND_LINES < outcome.lines or statuses.max(initial=0) >= len(BandStatus):
        raise BadMessage("a verdict's bands do not add up")
    for found in verdict.findings:
        if not (0 <= found.y - outcome.first_line < len(statuses) * BAND_LINES and 0 <= found.height <= BAND_LINES):
            raise BadMessage("a finding lies outside its strip")
        if not (0 <= found.x <= found.x + found.width < _MAX_COLUMN and math.isfinite(found.score)):
            raise BadMessage("a finding's numbers are out of range")
    for picture in result.pictures.values():
        check_picture_shape(picture.shape)
        if picture.dtype.kind != "u":
            raise BadMessage("a picture's pixels have the wrong type")
    return verdict


def band_reasons(verdict: Verdict, *, hides: bool) -> list[Reason]:
    """What became of each band. Between hides, an empty belt counts as inspected."""
    reasons = [_REASONS[status] for status in verdict.band_status.tolist()]
    return [Reason.INSPECTED if hides and reason is Reason.NO_MATERIAL else reason for reason in reasons]


def line_runs(reasons: list[Reason], lines: int) -> Iterator[tuple[int, Reason]]:
    """The first `lines` of some bands, as runs of lines that share a reason."""
    for reason, bands in groupby(reasons):
        if run := min(lines, len(list(bands)) * BAND_LINES):
            yield run, reason
        lines -= run


def web_findings(
    outcome: Outcome, result: StripResult, camera: CommonCameraSettings, start_mm: float
) -> tuple[list[WebFinding], list[WebFinding]]:
    """The final findings, and the provisional ones. `start_mm` is the position of the outcome's first line."""
    assert result.verdict is not None
    newest_from = max(outcome.lines, (len(result.verdict.band_status) - 2) * BAND_LINES)
    final: list[WebFinding] = []
    provisional: list[WebFinding] = []
    for index, found in enumerate(result.verdict.findings):
        line = found.y - outcome.first_line
        if line >= newest_from and found.score < NEWEST_LINES_SCORE:
            continue
        (final if line < outcome.lines else provisional).append(
            WebFinding(
                x=camera.across_mm(found.x),
                y=start_mm + line * camera.mm_per_line,
                width=found.width * camera.mm_per_px,
                height=found.height * camera.mm_per_line,
                score=found.score,
                peak_x=0.0,
                peak_y=0.0,
                look=found.look,
                name=found.name,
                camera=camera.name,
                model=result.model,
                picture=result.pictures.get(index),
            )
        )
    return final, provisional


def final_spans(verdict: Verdict, lines: int) -> NDArray[np.int32]:
    """Where the material lies in the first `lines`."""
    spans: NDArray[np.int32] = verdict.spans[verdict.spans[:, 0] * BAND_LINES < lines]
    return spans


def edge_sums(spans: NDArray[np.int32], camera: CommonCameraSettings) -> tuple[float, float, int]:
    """The sums of each band's outermost left and right edge in mm, and the number of bands with material."""
    edges: dict[int, tuple[int, int]] = {}
    for band, left, right in spans.tolist():
        edges[band] = (edges.get(band, (left,))[0], right)
    left_px, right_px = (sum(side) for side in zip(*edges.values(), strict=True))
    offset_mm = camera.offset_mm * len(edges)
    return offset_mm + left_px * camera.mm_per_px, offset_mm + right_px * camera.mm_per_px, len(edges)
