"""Setting the thresholds from pictures of good leather."""

from collections.abc import Sequence

import numpy as np

from flawline_models.calibration.peaks import tile_peaks
from flawline_models.calibration.samples import all_strips, pick_sample
from flawline_models.core.strips import Pixels
from flawline_models.detectors.bilateral.mappers import make_mapper
from flawline_models.detectors.bilateral.settings import BilateralSettings
from flawline_models.detectors.score_map import good_maps, model_data
from flawline_models.material.learning import learn_material
from flawline_models.method import FitResult, Progress, Scale

_LEAST_SPREAD = 0.22
"""Maps are divided by an estimate of the local grain, which gives them heavier tails than a normal field has."""
_MARGIN = 1.05
"""Without this, good simulated leather raises three times its budget of false alarms."""


def teach(images: Sequence[Pixels], settings: BilateralSettings, scale: Scale, progress: Progress) -> FitResult:
    """Nothing is fitted but the threshold, so all the material counts as held out."""
    material, mapper, budget = learn_material(images), make_mapper(settings), settings.false_alarms_per_100_m2
    strips = all_strips(images, mapper.reach_lines)
    peaks = tile_peaks(good_maps(mapper, material, strips, progress), mapper.cell_px)
    thresholds = np.maximum(
        peaks.thresholds(budget, scale, _LEAST_SPREAD), np.array(mapper.least_thresholds, np.float32)
    )
    thresholds *= np.float32(_MARGIN)
    data = model_data(material, thresholds, {"settings": settings.model_dump()})
    return FitResult(data, pick_sample(strips, material), peaks.report(thresholds, budget, scale))
