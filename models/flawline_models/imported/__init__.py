"""A user's ONNX model as a detector. See docs/evaluating.md."""

from flawline_models.imported.detector import ImportedDetector
from flawline_models.imported.network import Interface, Network
from flawline_models.method import Parts, Runtime


def load_detector(parts: Parts, runtime: Runtime) -> ImportedDetector:
    network = Network(parts.graphs["network"], Interface(**parts.values["interface"]), runtime.provider)
    return ImportedDetector(network, parts, runtime)
