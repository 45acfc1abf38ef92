"""A trained network as an ONNX graph."""

from collections.abc import Callable
from typing import Any

from flawline_models.classifiers.cnn.network import trunk
from flawline_models.classifiers.settings import Form
from flawline_models.networks.layers import Layers, Operations, Weights
from flawline_models.networks.onnx_operations import OnnxOperations, TensorShape


def to_onnx(form: Form, layers: Layers, weights: Weights, head: Callable[[Operations, Form, Any], Any]) -> bytes:
    """The graph takes batches of `detail` and `tone` of any size, and gives the head's planes."""
    ops = OnnxOperations(layers, weights)
    output = head(ops, form, trunk(ops, form, "detail", "tone"))
    return ops.serialise("cnn", {"detail": _shape(1), "tone": _shape(3)}, {output: _shape(None)})


def _shape(planes: int | None) -> TensorShape:
    return "batch", planes, None, None
