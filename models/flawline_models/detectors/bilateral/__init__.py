"""Leather: a bilateral filter fades the grain and keeps the defects (Hong et al.). See docs/methods.md."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from flawline_models.calibration.budget import Budget
from flawline_models.calibration.peaks import tile_peaks
from flawline_models.calibration.samples import all_strips, pick_sample
from flawline_models.core.strips import Pixels
from flawline_models.detectors.bilateral.mappers import FilterMapper, GrainMapper
from flawline_models.detectors.score_map import MappedDetector, good_maps, stored
from flawline_models.material.mask import learn_material
from flawline_models.method import FitResult, MethodSettings, ModelData, Progress, Runtime, Scale

_LEAST_SPREAD = 0.22
"""Maps are divided by an estimate of the local grain, which gives them heavier tails than a normal field has."""
_MARGIN = 1.05
"""Without this, good simulated leather raises three times its budget of false alarms."""


class Settings(MethodSettings):
    form: Literal["default", "paper"] = "default"
    sigma_px: float = Field(8.0, ge=4, le=12)
    """The filter's reach in the picture."""
    sigma_level: float = Field(30.0, ge=4, le=128)
    """Its reach in grey levels. The default form scales the picture so that the grain is 8 levels deep."""
    false_alarms_per_100_m2: Budget = 10.0


def teach(images: Sequence[Pixels], settings: Settings, scale: Scale, progress: Progress) -> FitResult:
    """Nothing is fitted but the threshold, so all the material counts as held out."""
    material, mapper, budget = learn_material(images), _mapper(settings), settings.false_alarms_per_100_m2
    strips = all_strips(images, mapper.reach_lines)
    peaks = tile_peaks(good_maps(mapper, material, strips, progress), mapper.cell_px)
    thresholds = np.maximum(
        peaks.thresholds(budget, scale, _LEAST_SPREAD), np.array(mapper.least_thresholds, np.float32)
    )
    thresholds *= np.float32(_MARGIN)
    data = stored(material, thresholds, {"settings": settings.model_dump()})
    return FitResult(data, pick_sample(strips, material), peaks.report(thresholds, budget, scale))


def load_detector(data: ModelData, runtime: Runtime) -> MappedDetector:
    return MappedDetector(_mapper(Settings(**data.values["settings"])), data, runtime)


def _mapper(settings: Settings) -> FilterMapper | GrainMapper:
    return (FilterMapper if settings.form == "paper" else GrainMapper)(settings.sigma_px, settings.sigma_level)
