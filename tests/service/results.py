"""Results such as a worker gives, made without a detector."""

import numpy as np

from flawline.ipc.messages import StripResult
from flawline_models.core.detector import JUDGED, BandStatus, Verdict
from flawline_models.core.strips import BAND_LINES
from tests.models.overviews import plain_overview


def strip_result(lines, findings=(), *, status=BandStatus.OK, job="job", pictures=None, width_px=100):
    """Where the bands are judged, plain material fills the picture."""
    bands, is_judged = -(-lines // BAND_LINES), status in JUDGED
    spans = np.array([(band, 0, width_px) for band in range(bands) if is_judged], np.int32).reshape(-1, 3)
    overview = plain_overview(bands, width_px, has_material=is_judged)
    statuses = np.full(bands, status, np.uint8)
    verdict = Verdict(list(findings), np.zeros((0, 1), np.float32), 4, statuses, spans, overview)
    return StripResult(job, verdict, "model", len(findings), pictures or {})
