"""What a method's module offers, and the table of methods."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, ValidationError

from flawline_models.core.classifier import Classifier
from flawline_models.core.detector import Detector
from flawline_models.core.providers import Provider
from flawline_models.core.strips import Pixels
from flawline_models.errors import InputError

ModelRole = Literal["detector", "classifier"]
Progress = Callable[[str, float], None]
"""Takes the stage's name and the share of it that is done."""

METHODS: dict[str, tuple[str, tuple[ModelRole, ...]]] = {
    "texture": ("detectors.texture", ("detector",)),
    "nmf": ("detectors.nmf", ("detector",)),
    "bilateral": ("detectors.bilateral", ("detector",)),
    "imported": ("detectors.imported", ("detector",)),
    "glcm-svm": ("classifiers.glcm_svm", ("classifier",)),
    "cnn": ("classifiers.cnn", ("detector", "classifier")),
    "gabor-lle": ("classifiers.gabor_lle", ("classifier",)),
    "dictionary": ("classifiers.dictionary", ("classifier",)),
}
"""Each method's module in this package, and its roles."""


class MethodSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


@dataclass(frozen=True)
class Scale:
    mm_per_px: float = 0.2
    mm_per_line: float = 0.2

    def size_mm(self, width_px: float, height_px: float) -> float:
        """A box's longer side."""
        return max(width_px * self.mm_per_px, height_px * self.mm_per_line)


@dataclass(frozen=True)
class Runtime:
    """How a loaded model is to run."""

    sensitivity: float = 1.0
    """Multiplies every score, so that more than 1 finds more."""
    provider: Provider = "cpu"


@dataclass(frozen=True)
class ModelData:
    """All that a method needs to run. Data only: JSON values, numeric arrays and ONNX graphs."""

    values: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class FitResult:
    """What teaching or training gives."""

    data: ModelData
    sample: Pixels
    """A small picture, whose result is stored and compared on each load."""
    report: list[str] = field(default_factory=list)
    """Sentences for the user, such as the false-alarm rate to expect."""


class DetectorMethod(Protocol):
    """A module with the detector role. It imports a training library only inside `teach`."""

    Settings: type[MethodSettings]

    def teach(self, images: Sequence[Pixels], settings: Any, scale: Scale, progress: Progress) -> FitResult: ...

    def load_detector(self, data: ModelData, runtime: Runtime) -> Detector: ...


class ClassifierMethod(Protocol):
    """A module with the classifier role."""

    Settings: type[MethodSettings]

    def load_classifier(self, data: ModelData, runtime: Runtime) -> Classifier: ...


def method_module(name: str, role: ModelRole) -> Any:
    suited = [method for method, (_, roles) in METHODS.items() if role in roles]
    if name not in suited:
        raise InputError(f"'{name}' is not a {role} method. Use one of: {', '.join(suited)}.")
    return importlib.import_module(f"flawline_models.{METHODS[name][0]}")


def parse_settings(kind: type[MethodSettings], values: Mapping[str, object]) -> MethodSettings:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key, known = ".".join(map(str, first["loc"])), ", ".join(kind.model_fields)
        raise InputError(f"Setting '{key}': {first['msg']}. This method's settings are: {known}.") from error


def no_progress(stage: str, share: float) -> None:
    """The Progress of a caller that shows none."""
