"""A trained network as ONNX graphs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from flawline_models.classifiers.cnn.network import EPSILON, SURROUNDING_BLOCKS, Layer, Steps, Weights, trunk
from flawline_models.classifiers.crops import Form


class _Nodes:
    """Steps whose values are the names of tensors."""

    def __init__(self, layers: dict[str, Layer], weights: Weights) -> None:
        self._layers, self._weights = layers, weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def conv(self, name: str, source: str, *, padded: bool = True) -> str:
        layer = self._layers[name]
        kernel = self._weights[name].reshape(layer.side, layer.side, layer.inputs, -1).transpose(3, 2, 0, 1)
        before, after = layer.pads if padded else (0, 0)
        pads = [before, before, after, after]
        constants = map(self._constant, (kernel, self._weights[f"{name}.bias"]))
        return self._node("Conv", source, *constants, strides=[layer.stride] * 2, pads=pads)

    def norm(self, name: str, source: str) -> str:
        mean = self._weights[f"{name}.mean"]
        parts = np.ones_like(mean), self._weights.get(f"{name}.bias", 0 * mean), mean, self._weights[f"{name}.variance"]
        return self._node("BatchNormalization", source, *map(self._constant, parts), epsilon=EPSILON)

    def relu(self, source: str) -> str:
        return self._node("Relu", source)

    def add(self, first: str, second: str) -> str:
        return self._node("Add", first, second)

    def subtract(self, first: str, second: str) -> str:
        return self._node("Sub", first, second)

    def join(self, *sources: str) -> str:
        return self._node("Concat", *sources, axis=1)

    def log_energy(self, real: str, imaginary: str, floor: float) -> str:
        energy = self.add(self._node("Mul", real, real), self._node("Mul", imaginary, imaginary))
        return self._node("Log", self.add(energy, self._constant(np.float32(floor))))

    def surroundings(self, source: str) -> str:
        blocks = self._node("AveragePool", source, kernel_shape=[4, 4], strides=[4, 4])
        side = SURROUNDING_BLOCKS
        means = self._node("AveragePool", blocks, kernel_shape=[side, side], pads=[side // 2] * 4)
        scales = self._constant(np.array((1, 1, 4, 4), np.float32))
        return self._node(
            "Resize", means, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )

    def halve(self, source: str) -> str:
        return self._node("MaxPool", source, kernel_shape=[2, 2], strides=[2, 2])

    def sum_up(self, source: str) -> str:
        return self.join(self._node("GlobalMaxPool", source), self._node("GlobalAveragePool", source))

    def _constant(self, values: Any) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(values, order="C"), name))
        return name

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output


def to_onnx(form: Form, layers: dict[str, Layer], weights: Weights, head: Callable[[Steps, Form, Any], Any]) -> bytes:
    """Takes batches of `detail` and `tone` of any size, and gives the head's planes."""
    steps = _Nodes(layers, weights)
    output = head(steps, form, trunk(steps, form, "detail", "tone"))

    def planes(name: str, count: int | None) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ("batch", count, None, None))

    inputs = [planes("detail", 1), planes("tone", 3)]
    graph = helper.make_graph(steps.nodes, "cnn", inputs, [planes(output, None)], steps.constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    return bytes(model.SerializeToString())
