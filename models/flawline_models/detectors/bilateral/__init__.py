"""Leather: a bilateral filter fades the grain and keeps the defects (Hong et al.). See docs/methods.md."""

from flawline_models.detectors.bilateral.mappers import make_mapper
from flawline_models.detectors.bilateral.settings import BilateralSettings
from flawline_models.detectors.bilateral.teaching import teach
from flawline_models.detectors.score_map import MappedDetector
from flawline_models.method import ModelData, Runtime

__all__ = ["Settings", "load_detector", "teach"]

Settings = BilateralSettings


def load_detector(data: ModelData, runtime: Runtime) -> MappedDetector:
    return MappedDetector(make_mapper(BilateralSettings(**data.values["settings"])), data, runtime)
