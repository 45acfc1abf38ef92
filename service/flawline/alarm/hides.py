"""Recording the hides that pass on a belt."""

from itertools import groupby
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.quality.hides import HideFinder
from flawline.store.records import Hide
from flawline_drivers.camera.base import CommonCameraSettings
from flawline_models.core.strips import BAND_LINES


class HideRecorder:
    def __init__(self, rolls: RollRecorder, records: PendingRecords) -> None:
        self._rolls, self._records = rolls, records
        self._finder = HideFinder()

    def add(self, spans: NDArray[np.int32], camera: CommonCameraSettings, start_mm: float, lines: int) -> None:
        """The material in a camera's next lines."""
        for band, rows in groupby(spans.tolist(), itemgetter(0)):
            self._finder.add(
                start_mm + band * BAND_LINES * camera.mm_per_line,
                min(BAND_LINES, lines - band * BAND_LINES) * camera.mm_per_line,
                [(camera.across_mm(left), camera.across_mm(right)) for _, left, right in rows],
            )

    def settle(self, horizon_mm: float) -> None:
        """A hide belongs to the roll in which it ends, so its start may lie before that roll's."""
        for found in self._finder.close(horizon_mm):
            roll = self._rolls.at(found.top_mm + found.length_mm)
            place = (found.across_mm, found.top_mm - roll.start_mm, found.width_mm, found.length_mm)
            self._records.add(Hide(self._records.next_id("hide"), roll.id, *place, found.area_mm2, found.runs))
