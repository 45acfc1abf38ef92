"""The network's layers, and the same network as an ONNX graph."""

from typing import NamedTuple

import numpy as np

from flawline_models.blocks import Floats

CELL_PX = 8
HALO_PX = 48
"""No cell's logit depends on pixels further than this from its 16-pixel square."""

Weights = dict[str, Floats]
"""For each layer a kernel of (side, side, inputs, outputs), and under NAME.bias its bias."""


class Layer(NamedTuple):
    side: int
    stride: int
    inputs: int
    outputs: int

    @property
    def pad(self) -> int:
        return (self.side - self.stride) // 2


LAYERS = {
    "yarn": Layer(8, 4, 1, 16),
    "cell": Layer(4, 2, 16, 16),
    "edge": Layer(3, 1, 1, 16),
    "down": Layer(4, 2, 16, 24),
    "near": Layer(3, 1, 24, 24),
    "far": Layer(3, 1, 24, 24),
    "back": Layer(1, 1, 24, 16),
    "mix": Layer(1, 1, 16, 16),
    "logit": Layer(1, 1, 16, 1),
}


def to_onnx(weights: Weights) -> bytes:
    """Takes `detail` (1, 1, lines, columns) and `inside` (a flag per cell), and gives a logit per cell."""
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants = [], [numpy_helper.from_array(np.array((1, 1, 2, 2), np.float32), "twice")]

    def op(kind: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(kind, inputs, [f"value{len(nodes)}"], **attributes))  # type: ignore[arg-type]
        return str(nodes[-1].output[0])

    def conv(name: str, source: str) -> str:
        layer = LAYERS[name]
        constants.append(numpy_helper.from_array(np.ascontiguousarray(weights[name].transpose(3, 2, 0, 1)), name))
        constants.append(numpy_helper.from_array(weights[f"{name}.bias"], f"{name}.bias"))
        return op("Conv", source, name, f"{name}.bias", strides=[layer.stride] * 2, pads=[layer.pad] * 4)

    cells = op("Relu", op("Add", conv("cell", op("Relu", conv("yarn", "detail"))), conv("edge", "inside")))
    wide = op("Relu", conv("down", cells))
    for name in ("near", "far"):
        wide = op("Relu", op("Add", conv(name, wide), wide))
    back = op(
        "Resize", conv("back", wide), "", "twice", coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    )
    logits = conv("logit", op("Relu", op("Add", conv("mix", cells), back)))

    def plane(name: str, unit: str) -> object:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, 1, f"{unit}_along", f"{unit}_across"))

    inputs, outputs = [plane("detail", "pixels"), plane("inside", "cells")], [plane(logits, "cells")]
    graph = helper.make_graph(nodes, "texture", inputs, outputs, constants)  # type: ignore[arg-type]
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    return bytes(model.SerializeToString())
