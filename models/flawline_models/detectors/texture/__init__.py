"""The default detector: matched filters and a small network, both fitted to good material. See docs/texture.md."""

from collections.abc import Sequence

from flawline_models.core.strips import Pixels
from flawline_models.detectors.texture.detector import TextureDetector
from flawline_models.detectors.texture.settings import TextureSettings
from flawline_models.method import FitResult, ModelData, Progress, Runtime, Scale

Settings = TextureSettings


def teach(images: Sequence[Pixels], settings: TextureSettings, scale: Scale, progress: Progress) -> FitResult:
    # The line's processes never teach, so they start without these modules.
    from flawline_models.detectors.texture.teaching import teach_article

    return teach_article(images, settings, scale, progress)


def load_detector(data: ModelData, runtime: Runtime) -> TextureDetector:
    return TextureDetector(data, runtime)
