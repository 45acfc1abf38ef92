"""Results such as a worker gives, made without a detector."""

import numpy as np

from flawline.ipc.messages import StripResult
from flawline_models.core.detector import BandStatus, Verdict
from flawline_models.core.strips import BAND_LINES


def strip_result(lines, findings=(), *, status=BandStatus.OK, job="job", pictures=None):
    """Where the bands are OK, the material lies in the first 100 columns."""
    bands = -(-lines // BAND_LINES)
    spans = np.array([(band, 0, 100) for band in range(bands) if status is BandStatus.OK], np.int32).reshape(-1, 3)
    verdict = Verdict(list(findings), np.zeros((0, 1), np.float32), 4, np.full(bands, status, np.uint8), spans)
    return StripResult(job, verdict, "model", len(findings), pictures or {})
