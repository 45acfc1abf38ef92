"""A network's operations as the nodes of an ONNX graph, for export."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from flawline_models.networks.layers import BATCH_NORM_EPSILON, Layers, Weights

TensorShape = tuple[int | str | None, ...]
"""The sizes of (sample, plane, row, column). A name or None stands for a size that may vary."""

_OPSET = 18
_IR_VERSION = 10


class OnnxOperations:
    """Implements `Operations` on the names of tensors. Each call adds nodes to the graph that `serialise` returns."""

    def __init__(self, layers: Layers, weights: Weights) -> None:
        self._layers, self._weights = layers, weights
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def serialise(self, name: str, inputs: Mapping[str, TensorShape], outputs: Mapping[str, TensorShape]) -> bytes:
        """The content of an ONNX file that computes `outputs` from `inputs`."""
        graph = helper.make_graph(self._nodes, name, _declare(inputs), _declare(outputs), self._constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)], ir_version=_IR_VERSION)
        return bytes(model.SerializeToString())

    def conv(self, name: str, source: str, *, padded: bool = True) -> str:
        layer = self._layers[name]
        kernel = self._weights[name].reshape(layer.side, layer.side, layer.inputs, -1).transpose(3, 2, 0, 1)
        before, after = layer.padding if padded else (0, 0)
        pads = [before, before, after, after]
        constants = map(self._constant, (kernel, self._weights[f"{name}.bias"]))
        return self._node("Conv", source, *constants, strides=[layer.stride] * 2, pads=pads)

    def batch_norm(self, name: str, source: str) -> str:
        mean, variance = self._weights[f"{name}.mean"], self._weights[f"{name}.variance"]
        gain, bias = np.ones_like(mean), self._weights.get(f"{name}.bias", 0 * mean)
        constants = map(self._constant, (gain, bias, mean, variance))
        return self._node("BatchNormalization", source, *constants, epsilon=BATCH_NORM_EPSILON)

    def relu(self, source: str) -> str:
        return self._node("Relu", source)

    def add(self, first: str, second: str) -> str:
        return self._node("Add", first, second)

    def subtract(self, first: str, second: str) -> str:
        return self._node("Sub", first, second)

    def concatenate(self, *sources: str) -> str:
        return self._node("Concat", *sources, axis=1)

    def log_energy(self, real: str, imaginary: str, floor: float) -> str:
        energy = self.add(self._node("Mul", real, real), self._node("Mul", imaginary, imaginary))
        return self._node("Log", self.add(energy, self._constant(np.float32(floor))))

    def local_mean(self, source: str, block: int, window: int) -> str:
        blocks = self._node("AveragePool", source, kernel_shape=[block, block], strides=[block, block])
        means = self._node("AveragePool", blocks, kernel_shape=[window, window], pads=[window // 2] * 4)
        scales = self._constant(np.array((1, 1, block, block), np.float32))
        return self._node(
            "Resize", means, "", scales, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
        )

    def max_pool(self, source: str) -> str:
        return self._node("MaxPool", source, kernel_shape=[2, 2], strides=[2, 2])

    def global_pool(self, source: str) -> str:
        return self.concatenate(self._node("GlobalMaxPool", source), self._node("GlobalAveragePool", source))

    def _constant(self, values: Any) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.array(values, order="C"), name))
        return name

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output


def _declare(tensors: Mapping[str, TensorShape]) -> list[ValueInfoProto]:
    return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in tensors.items()]
