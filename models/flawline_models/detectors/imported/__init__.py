"""A user's ONNX model as a detector. See docs/evaluating.md."""

from flawline_models.detectors.imported.detector import ImportedDetector
from flawline_models.detectors.imported.network import ImportedNetwork, Interface
from flawline_models.method import ModelData, Runtime


def load_detector(data: ModelData, runtime: Runtime) -> ImportedDetector:
    network = ImportedNetwork(data.graphs["network"], Interface(**data.values["interface"]), runtime.provider)
    return ImportedDetector(network, data, runtime)
