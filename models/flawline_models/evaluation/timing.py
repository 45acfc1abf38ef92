"""How fast a model runs on one core. Time is the processor's, so other work on the machine counts little."""

import time
from collections.abc import Callable

import numpy as np

from flawline_models.core.classifier import Classifier, cut_crop
from flawline_models.core.detector import Detector
from flawline_models.core.strips import BAND_LINES, STRIP_LINES, Pixels, Strip
from flawline_models.inspector import Inspector
from flawline_models.method import Runtime

QUIET = Runtime(sensitivity=1e-6)
"""For timing on a mirrored web, whose seams are not to be taken for defects."""
_ENOUGH_S = 0.3


def web_of(piece: Pixels, lines: int, width_px: int) -> Pixels:
    """A web of any size, from a piece of the material and its mirror images."""
    piece = piece[:lines, :width_px]
    more = [(0, lines - len(piece)), (0, width_px - piece.shape[1]), (0, 0)]
    return np.pad(piece, more[: piece.ndim], "symmetric")


def seconds_each(work: Callable[[], object]) -> float:
    """The median time of a call, after one to warm up."""
    work()
    times: list[float] = []
    while sum(times) < _ENOUGH_S:
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def detector_mpx_s(detector: Detector, piece: Pixels, width_px: int) -> float:
    """From pixels to findings, on a full strip with its context, as a worker gets it."""
    inspector, context = Inspector([detector]), detector.context_lines
    web = web_of(piece, STRIP_LINES + 2 * context, width_px)
    strip = Strip(web, context, STRIP_LINES, -(-context // BAND_LINES) * BAND_LINES)
    return STRIP_LINES * width_px / 1e6 / seconds_each(lambda: inspector.judge(strip))


def classifier_ms(classifier: Classifier, piece: Pixels) -> float:
    """For one defect's crop."""
    crop = cut_crop(piece, piece.shape[1] // 2, len(piece) // 2, classifier.crop_px)
    return 1000 * seconds_each(lambda: classifier.classify(crop))
