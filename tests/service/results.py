"""Results such as a worker gives, made without a detector."""

import numpy as np

from flawline.ipc.messages import StripResult
from flawline_models.core.detector import JUDGED, BandStatus, Verdict
from flawline_models.core.overview import BLOCK_PX, Expectation, Overview
from flawline_models.core.strips import BAND_LINES

LEVEL = 120.0
EXPECTATION = Expectation(hides=False, has_edges=False, level=LEVEL, level_change=0.3, edge_tolerance_px=8.0)


def strip_result(lines, findings=(), *, status=BandStatus.OK, job="job", pictures=None, width_px=100):
    """Where the bands are judged, plain material fills the picture."""
    bands, is_judged = -(-lines // BAND_LINES), status in JUDGED
    spans = np.array([(band, 0, width_px) for band in range(bands) if is_judged], np.int32).reshape(-1, 3)
    overview = Overview(
        EXPECTATION,
        width_px,
        levels=np.full((bands, -(-width_px // BLOCK_PX)), LEVEL, np.float32),
        cloth_level=np.full(bands, LEVEL if is_judged else np.nan, np.float32),
        edges_px=np.full((bands, 2), (0, width_px) if is_judged else np.nan, np.float32),
        sharp=np.zeros((bands, 2), np.uint8),
        margins=np.full((bands, 2), np.nan, np.float32),
        pattern=np.zeros(bands, np.float32),
        odd_runs=np.zeros((0, 3), np.int32),
    )
    statuses = np.full(bands, status, np.uint8)
    verdict = Verdict(list(findings), np.zeros((0, 1), np.float32), 4, statuses, spans, overview)
    return StripResult(job, verdict, "model", len(findings), pictures or {})
