"""The models of one article, as the alarm process names them to the workers."""

from msgspec import Struct

from flawline_models.core.providers import Provider


class ModelRef(Struct, frozen=True):
    digest: str
    name: str
    """For messages: the config, key and file."""


class ModelSet(Struct, frozen=True):
    """All that a worker needs to judge one article."""

    detectors: tuple[ModelRef, ...]
    classifier: ModelRef | None
    sensitivity: float
    good_removes: bool
    provider: Provider

    @property
    def model(self) -> str:
        return "+".join(detector.digest for detector in self.detectors)

    @property
    def key(self) -> str:
        classifier = self.classifier and self.classifier.digest
        return f"{self.model} {classifier} {self.sensitivity} {self.good_removes} {self.provider}"
