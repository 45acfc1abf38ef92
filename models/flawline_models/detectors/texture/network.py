"""The network that sees faults in a pattern's structure, and running it over a strip."""

from typing import NamedTuple

import numpy as np

from flawline_models.core.onnx_session import open_session
from flawline_models.core.providers import Provider
from flawline_models.core.strips import BAND_LINES, STRIP_LINES
from flawline_models.detectors.texture.planes import MARGIN, Planes
from flawline_models.material.blocks import Floats

Weights = list[tuple[Floats, Floats]]
"""For each layer a kernel of (side, side, inputs, outputs), and a bias."""


class Layer(NamedTuple):
    side: int
    stride: int
    outputs: int

    @property
    def pad(self) -> int:
        return (self.side - self.stride) // 2


LAYERS = (Layer(8, 4, 32), Layer(1, 1, 16), Layer(4, 2, 16), Layer(3, 1, 16), Layer(1, 1, 32), Layer(1, 1, 4))
"""They take `Planes.detail`, and see no further than its MARGIN. The last gives the logits of two by two cells."""

_TILE = (STRIP_LINES // 2 + BAND_LINES, 2048)


def to_onnx(weights: Weights) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes, constants, value = [], [], "detail"
    for index, (layer, (kernel, bias)) in enumerate(zip(LAYERS, weights, strict=True)):
        if index:
            nodes.append(helper.make_node("Relu", [value], [value := f"active{index}"]))
        constants.append(numpy_helper.from_array(np.ascontiguousarray(kernel.transpose(3, 2, 0, 1)), f"kernel{index}"))
        constants.append(numpy_helper.from_array(bias, f"bias{index}"))
        inputs, value = [value, f"kernel{index}", f"bias{index}"], f"layer{index}"
        nodes.append(helper.make_node("Conv", inputs, [value], strides=[layer.stride] * 2, pads=[layer.pad] * 4))
    detail = helper.make_tensor_value_info("detail", TensorProto.FLOAT, (1, 1, "along", "across"))
    logits = helper.make_tensor_value_info(value, TensorProto.FLOAT, (1, 4, "rows", "columns"))
    graph = helper.make_graph(nodes, "texture", [detail], [logits], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)
    return bytes(model.SerializeToString())


class Network:
    """On a GPU every tile is padded to one shape, since each new shape would stall the line while it is planned."""

    def __init__(self, graph: bytes, provider: Provider, *, fixed_shape: bool | None = None) -> None:
        self._session = open_session(graph, provider)
        self._fixed: Floats | None = None
        if provider != "cpu" if fixed_shape is None else fixed_shape:
            self._fixed = np.zeros((_TILE[0] + 2 * MARGIN, _TILE[1] + 2 * MARGIN), np.float32)
            self._run(self._fixed)

    def logits(self, planes: Planes) -> Floats:
        """One for each cell of the judged bands and of one more on each side."""
        bands = planes.around(1)
        first, last = bands.start * BAND_LINES // 2, bands.stop * BAND_LINES // 2
        logits = np.zeros(((last - first) // 4, planes.inside.shape[1]), np.float32)
        used = np.flatnonzero(planes.inside[first // 4 : last // 4].any(0)) // 2 * 8
        for top in range(first, last if len(used) else first, _TILE[0]):
            for left in range(used[0], used[-1] + 8, _TILE[1]):
                bottom, right = min(top + _TILE[0], last), min(left + _TILE[1], used[-1] + 8)
                tile = self._run(planes.detail[top : bottom + 2 * MARGIN, left : right + 2 * MARGIN])
                part = logits[(top - first) // 4 : (bottom - first) // 4, left // 4 : right // 4]
                for index, plane in enumerate(tile[:, MARGIN // 8 :, MARGIN // 8 :]):
                    part[index // 2 :: 2, index % 2 :: 2] = plane[: len(part) // 2, : part.shape[1] // 2]
        return logits

    def _run(self, detail: Floats) -> Floats:
        if self._fixed is not None:
            self._fixed[: len(detail), : detail.shape[1]] = detail
            detail = self._fixed
        logits: Floats = self._session.run(None, {"detail": np.ascontiguousarray(detail)[None, None]})[0][0]
        return logits
