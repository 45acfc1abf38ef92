"""A verdict, from a camera's pixels and bands to millimetres on the web."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from flawline.alarm.tracker import Sighting
from flawline.ipc.messages import BadMessage, Outcome, StripResult
from flawline.store.records import INSPECTED
from flawline_drivers.camera.base import CommonCameraSettings
from flawline_models.core.detector import BandStatus
from flawline_models.core.stitching import strength
from flawline_models.core.strips import BAND_LINES

EDGE_SCORE = 1.25
"""Where the newest line cuts off a detector's filters, good material scores up to a tenth more than it finally will.
So in the last two bands a provisional finding must be this strong. A weaker one waits for more lines."""
_REASONS = [INSPECTED if band_status is BandStatus.OK else band_status.reason for band_status in BandStatus]


@dataclass(frozen=True)
class Reading:
    final: list[Sighting]
    provisional: list[Sighting]
    fates: list[tuple[int, str]]
    """Runs of final lines, each inspected or with a reason."""
    reasons: set[str]
    """Why any of the lines, provisional ones included, were not judged."""
    spans: NDArray[np.int32]
    """Of the final bands."""


def read_verdict(
    outcome: Outcome, verdict: StripResult, camera: CommonCameraSettings, start_mm: float, *, hides: bool
) -> Reading:
    """`start_mm` is the position of the outcome's first line. Raises BadMessage for a verdict that cannot be true."""
    band_status = (
        verdict.band_status.replace(bytes([BandStatus.NO_MATERIAL]), bytes([BandStatus.OK]))
        if hides
        else verdict.band_status
    )
    if (
        len(band_status) * BAND_LINES < outcome.lines
        or max(band_status, default=0) >= len(BandStatus)
        or len(verdict.spans) % 12
    ):
        raise BadMessage("a verdict's bands do not add up")
    pictures = {crop.finding: crop.layout.read(crop.pixels) for crop in verdict.crops}
    final: list[Sighting] = []
    provisional: list[Sighting] = []
    for index, found in enumerate(verdict.findings):
        line = found.y - outcome.first_line
        if not (0 <= line < len(band_status) * BAND_LINES and 0 <= found.height <= BAND_LINES):
            raise BadMessage("a finding lies outside its strip")
        if not (0 <= found.x <= found.x + found.width < 1e6 and math.isfinite(found.score)):
            raise BadMessage("a finding's numbers are out of range")
        if line >= max(outcome.lines, (len(band_status) - 2) * BAND_LINES) and found.score < EDGE_SCORE:
            continue
        (final if line < outcome.lines else provisional).append(
            Sighting(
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
                model=verdict.model,
                picture=pictures.get(index),
            )
        )
    spans = np.frombuffer(verdict.spans, np.int32).reshape(-1, 3)
    reasons = {_REASONS[code] for code in set(band_status)} - {INSPECTED}
    final_spans = spans[spans[:, 0] * BAND_LINES < outcome.lines]
    return Reading(final, provisional, list(_fates(band_status, outcome.lines)), reasons, final_spans)


def edge_sums(spans: NDArray[np.int32], camera: CommonCameraSettings) -> tuple[float, float, int]:
    """The sums of each band's outermost left and right edge in mm, and the number of bands with material."""
    edges: dict[int, tuple[int, int]] = {}
    for band, left, right in spans.tolist():
        edges[band] = (edges.get(band, (left,))[0], right)
    left_px, right_px = (sum(side) for side in zip(*edges.values(), strict=True))
    offset_mm = camera.offset_mm * len(edges)
    return offset_mm + left_px * camera.mm_per_px, offset_mm + right_px * camera.mm_per_px, len(edges)


class FloodGate:
    """Past about 500 defects a second, each strip's findings become one, to spare the alarm and the disk."""

    RATE = 12_000.0
    BURST = 120_000.0
    PART_COST = 20

    def __init__(self) -> None:
        self._credit, self._at_s = self.BURST, 0.0

    def admit(self, reading: Reading, parts: int, now_s: float) -> Reading:
        self._credit, self._at_s = min(self.BURST, self._credit + (now_s - self._at_s) * self.RATE), now_s
        cost = len(reading.final) + len(reading.provisional) + self.PART_COST * parts
        if cost <= self._credit:
            self._credit -= cost
            return reading
        return replace(reading, final=_as_one(reading.final), provisional=_as_one(reading.provisional))


def _as_one(sightings: list[Sighting]) -> list[Sighting]:
    strong = [sighting for sighting in sightings if sighting.score >= 1]
    if not strong:
        return []
    left, top = min(s.x for s in strong), min(s.y for s in strong)
    right, bottom = max(s.x + s.width for s in strong), max(s.y + s.height for s in strong)
    return [replace(max(strong, key=strength), x=left, y=top, width=right - left, height=bottom - top)]


def _fates(band_status: bytes, lines: int) -> Iterator[tuple[int, str]]:
    for code, bands in groupby(band_status):
        if run := min(lines, len(list(bands)) * BAND_LINES):
            yield run, _REASONS[code]
        lines -= run
