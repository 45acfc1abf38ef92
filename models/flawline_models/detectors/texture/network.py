"""The network that finds faults in a pattern's structure: its architecture, and how it runs over a strip."""

from typing import Any

import numpy as np

from flawline_models.core.arrays import Floats
from flawline_models.core.onnx_session import open_session
from flawline_models.core.providers import Provider
from flawline_models.core.strips import BAND_LINES, STRIP_LINES
from flawline_models.detectors.texture.planes import MARGIN, Planes
from flawline_models.networks.layers import Convolution, Layers, Operations, Weights

LAYERS: Layers = {
    "conv1": Convolution(side=8, stride=4, inputs=1, outputs=32, blockwise=True),
    "conv2": Convolution(side=1, stride=1, inputs=32, outputs=16, blockwise=True),
    "conv3": Convolution(side=4, stride=2, inputs=16, outputs=16, blockwise=True),
    "conv4": Convolution(side=3, stride=1, inputs=16, outputs=16, blockwise=True),
    "conv5": Convolution(side=1, stride=1, inputs=16, outputs=32, blockwise=True),
    "logits": Convolution(side=1, stride=1, inputs=32, outputs=4, blockwise=True),
}
"""The layers in order. They take `Planes.detail`, and see no further than its MARGIN."""

_CELL = 4
"""The side of a cell, in values of the detail plane, which has half the picture's resolution."""
_STRIDE = 2 * _CELL
"""The network's total stride. Its four output planes hold the logits of 2×2 cells at each position."""
_TILE_ROWS = STRIP_LINES // 2 + BAND_LINES
_TILE_COLUMNS = 2048


def forward(ops: Operations, detail: Any) -> Any:
    """The four planes of logits. There is a ReLU between each layer and the next."""
    first, *others = LAYERS
    values = ops.conv(first, detail)
    for name in others:
        values = ops.conv(name, ops.relu(values))
    return values


def to_onnx(weights: Weights) -> bytes:
    from flawline_models.networks.onnx_operations import OnnxOperations

    ops = OnnxOperations(LAYERS, weights)
    logits = forward(ops, "detail")
    return ops.serialise("texture", {"detail": (1, 1, "along", "across")}, {logits: (1, 4, "rows", "columns")})


class TextureNetwork:
    """Runs the exported network over a strip, tile by tile.

    On a GPU every tile is padded to one shape, since each new shape would stall the line while it is planned.
    """

    def __init__(self, graph: bytes, provider: Provider, *, fixed_shape: bool | None = None) -> None:
        self._session = open_session(graph, provider)
        self._padded_tile: Floats | None = None
        if fixed_shape is None:
            fixed_shape = provider != "cpu"
        if fixed_shape:
            self._padded_tile = np.zeros((_TILE_ROWS + 2 * MARGIN, _TILE_COLUMNS + 2 * MARGIN), np.float32)
            self._run(self._padded_tile)

    def logits(self, planes: Planes) -> Floats:
        """A logit for each cell of the judged bands, and of one more band on each side."""
        bands = planes.around(1)
        first, last = bands.start * BAND_LINES // 2, bands.stop * BAND_LINES // 2
        logits = np.zeros(((last - first) // _CELL, planes.inside.shape[1]), np.float32)
        material_columns = np.flatnonzero(planes.inside[first // _CELL : last // _CELL].any(0)) // 2 * _STRIDE
        if not len(material_columns):
            return logits
        start, end = material_columns[0], material_columns[-1] + _STRIDE
        for top in range(first, last, _TILE_ROWS):
            for left in range(start, end, _TILE_COLUMNS):
                bottom, right = min(top + _TILE_ROWS, last), min(left + _TILE_COLUMNS, end)
                outputs = self._run(planes.detail[top : bottom + 2 * MARGIN, left : right + 2 * MARGIN])
                cells = logits[(top - first) // _CELL : (bottom - first) // _CELL, left // _CELL : right // _CELL]
                for index, plane in enumerate(outputs[:, MARGIN // _STRIDE :, MARGIN // _STRIDE :]):
                    cells[index // 2 :: 2, index % 2 :: 2] = plane[: len(cells) // 2, : cells.shape[1] // 2]
        return logits

    def _run(self, detail: Floats) -> Floats:
        if self._padded_tile is not None:
            self._padded_tile[: len(detail), : detail.shape[1]] = detail
            detail = self._padded_tile
        logits: Floats = self._session.run(None, {"detail": np.ascontiguousarray(detail)[None, None]})[0][0]
        return logits
