"""Running the network over a strip, tile by tile."""

import numpy as np

from flawline_models.blocks import BLOCK_PX, Floats
from flawline_models.method import Provider
from flawline_models.onnx_session import open_session
from flawline_models.strips import BAND_LINES, STRIP_LINES
from flawline_models.texture.detail import Normal
from flawline_models.texture.network import CELL_PX, HALO_PX

TILE_PX = 2048


class Scanner:
    """On a GPU every tile is padded to one shape, since each new shape would stall the line while it is planned."""

    def __init__(self, graph: bytes, provider: Provider, *, fixed_shape: bool | None = None) -> None:
        self._session = open_session(graph, provider)
        self._fixed_shape = provider != "cpu" if fixed_shape is None else fixed_shape
        self._room = np.empty((STRIP_LINES + 2 * HALO_PX) * (TILE_PX + 2 * HALO_PX), np.float32)

    def logits(self, normal: Normal) -> Floats:
        """One for each cell of the judged bands, over whole blocks."""
        survey, (lines, width) = normal.survey, normal.size
        first, last = survey.core.start * BAND_LINES, survey.core.stop * BAND_LINES
        logits = np.zeros(((last - first) // CELL_PX, survey.inside.shape[1] * BLOCK_PX // CELL_PX), np.float32)
        used = np.flatnonzero(survey.inside[survey.core].any(0)) * BLOCK_PX
        if not len(used):
            return logits
        inside = survey.inside.repeat(BLOCK_PX // CELL_PX, 1).repeat(BAND_LINES // CELL_PX, 0)
        inside = inside[: -(-lines // CELL_PX), : -(-width // CELL_PX)]
        halo = HALO_PX // CELL_PX
        for top in range(first, last, STRIP_LINES):
            for left in range(used[0], used[-1] + BLOCK_PX, TILE_PX):
                rows, columns = min(STRIP_LINES, last - top), min(TILE_PX, used[-1] + BLOCK_PX - left)
                shape = np.array((STRIP_LINES, TILE_PX) if self._fixed_shape else (rows, columns)) + 2 * HALO_PX
                detail = self._room[: shape.prod()].reshape(shape)
                normal.write(detail, top - HALO_PX, left - HALO_PX)
                y, x, rows, columns = top // CELL_PX, left // CELL_PX, rows // CELL_PX, columns // CELL_PX
                flags = np.zeros(shape // CELL_PX, np.float32)
                part = inside[max(0, y - halo) : y + rows + halo, max(0, x - halo) : x + columns + halo]
                flags[max(0, halo - y) :, max(0, halo - x) :][: part.shape[0], : part.shape[1]] = part
                (tile,) = self._session.run(None, {"detail": detail[None, None], "inside": flags[None, None]})
                y -= first // CELL_PX
                logits[y : y + rows, x : x + columns] = tile[0, 0, halo : halo + rows, halo : halo + columns]
        return logits
