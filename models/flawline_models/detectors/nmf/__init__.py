"""Patterned fabric, by non-negative matrix factorisation (Xu, Gu and Pan). See docs/methods.md."""

from collections.abc import Sequence

from flawline_models.core.strips import Pixels
from flawline_models.detectors.nmf.detector import RebuildDetector
from flawline_models.detectors.nmf.paper import BlockMapper
from flawline_models.detectors.nmf.settings import NmfSettings
from flawline_models.detectors.score_map import MappedDetector
from flawline_models.method import FitResult, ModelData, Progress, Runtime, Scale

Settings = NmfSettings


def teach(images: Sequence[Pixels], settings: NmfSettings, scale: Scale, progress: Progress) -> FitResult:
    # Teaching imports scikit-learn, which the line's processes do not need.
    from flawline_models.detectors.nmf.teaching import teach_pattern

    return teach_pattern(images, settings, scale, progress)


def load_detector(data: ModelData, runtime: Runtime) -> MappedDetector:
    if data.values["form"] == "paper":
        height, width = data.values["block_px"]
        return MappedDetector(BlockMapper((height, width), data.arrays["standard"]), data, runtime, floor=1.0)
    return RebuildDetector(data, runtime)
