"""From labelled pictures to a classifier's model."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from flawline_models.classifiers.crops import Crops, cut_crops
from flawline_models.classifiers.settings import CropSettings
from flawline_models.examples import Example
from flawline_models.loading import build_model
from flawline_models.method import FitResult, Progress, Scale, method_module, no_progress, parse_settings
from flawline_models.model_file import Model


class TrainedMethod(Protocol):
    """A module with the classifier role. It imports a training library only inside `train`."""

    Settings: type[CropSettings]

    def train(self, crops: Crops, settings: Any, scale: Scale, progress: Progress) -> FitResult: ...


def train(
    examples: Sequence[Example],
    method: str = "cnn",
    scale: Scale = Scale(),  # noqa: B008
    settings: Mapping[str, object] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Learn to name defects from pictures of each class, one of which is "good"."""
    module: TrainedMethod = method_module(method, "classifier")
    chosen: Any = parse_settings(module.Settings, settings or {})
    crops = cut_crops(examples, chosen.crop_px, progress)
    made = {
        "images": len(examples),
        "classes": dict(Counter(example.label for example in examples)),
        "masks": sum(example.marked for example in examples),
        "settings": chosen.model_dump(),
    }
    return build_model(method, module.train(crops, chosen, scale, progress), scale, made)
