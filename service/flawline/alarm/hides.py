"""Recording the hides that pass on a belt."""

from dataclasses import asdict
from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.alarm.tracker import WebFinding
from flawline.quality.hides import HideFinder
from flawline.store.records import Hide
from flawline_drivers.camera.base import CommonCameraSettings
from flawline_models.core.detector import Finding
from flawline_models.core.strips import BAND_LINES


class HideRecorder:
    def __init__(self, rolls: RollRecorder, records: PendingRecords) -> None:
        self._rolls, self._records = rolls, records
        self._finder = HideFinder()
        self._seen_by: dict[str, tuple[CommonCameraSettings, str]] = {}
        """Each camera, with the model that it last used."""

    @property
    def pending_from_mm(self) -> float:
        """A hole may yet be found that begins here."""
        return self._finder.holes_pending_from_mm

    def add(
        self, spans: NDArray[np.int32], camera: CommonCameraSettings, model: str, start_mm: float, lines: int
    ) -> None:
        """The material in a camera's next lines."""
        self._seen_by[camera.name] = (camera, model)
        for band, rows in groupby(spans.tolist(), itemgetter(0)):
            self._finder.add(
                start_mm + band * BAND_LINES * camera.mm_per_line,
                min(BAND_LINES, lines - band * BAND_LINES) * camera.mm_per_line,
                [(camera.across_mm(left), camera.across_mm(right)) for _, left, right in rows],
            )

    def settle(self, horizon_mm: float) -> list[WebFinding]:
        """Gives the holes that have closed.

        A hide belongs to the roll in which it ends, so its start may lie before that roll's.
        """
        for found in self._finder.close(horizon_mm):
            roll = self._rolls.at(found.top_mm + found.length_mm)
            place = (found.across_mm, found.top_mm - roll.start_mm, found.width_mm, found.length_mm)
            self._records.add(Hide(self._records.next_id("hide"), roll.id, *place, found.area_mm2, found.runs))
        return [self._as_seen(hole) for hole in self._finder.take_holes()]

    def _as_seen(self, hole: Finding) -> WebFinding:
        """By the last camera whose view begins before the hole's middle."""
        views = sorted(self._seen_by.values(), key=lambda view: view[0].offset_mm)
        camera, model = next((view for view in reversed(views) if view[0].offset_mm <= hole.peak_x), views[0])
        return WebFinding(**asdict(hole), camera=camera.name, model=model)
