"""The default detector: matched filters and a small network, both fitted to good material. See docs/texture.md."""

from collections.abc import Sequence

from pydantic import Field

from flawline_models.core.strips import Pixels
from flawline_models.detectors.texture.detector import TextureDetector
from flawline_models.method import FitResult, MethodSettings, ModelData, Progress, Runtime, Scale


class Settings(MethodSettings):
    steps: int = Field(2000, ge=1, le=100_000)
    """The steps for which the network is tuned to the article."""
    false_alarms_per_100_m2: float = Field(10.0, gt=0, le=100_000)
    seed: int = Field(0, ge=0)


def teach(images: Sequence[Pixels], settings: Settings, scale: Scale, progress: Progress) -> FitResult:
    from flawline_models.detectors.texture.teaching import teach_article

    return teach_article(images, settings, scale, progress)


def load_detector(data: ModelData, runtime: Runtime) -> TextureDetector:
    return TextureDetector(data, runtime)
