"""Judging strips with a network that takes tiles of one size."""

import cv2
import numpy as np

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.detector import Verdict
from flawline_models.core.findings import findings_from_map
from flawline_models.core.strips import BAND_LINES, MAX_CONTEXT_LINES, Pixels, Strip
from flawline_models.detectors.imported.network import ImportedNetwork
from flawline_models.material.description import Material
from flawline_models.material.mask import CONTEXT_LINES, MaterialMask, find_mask
from flawline_models.material.verdict import complete_verdict
from flawline_models.method import ModelData, Runtime

CELL_PX = 4
_EDGE = np.ones((1, 2 * 32 // CELL_PX + 1), np.uint8)
"""A network sees the background beyond the material's edge, which spoils its map this far in."""
_FLOOR = 0.8


def context_lines(network: ImportedNetwork) -> int:
    return max(CONTEXT_LINES, -(-_tile_lines(network) // BAND_LINES) * BAND_LINES)


def raw_map(network: ImportedNetwork, mask: MaterialMask, strip: Strip) -> tuple[Floats, Flags]:
    """The network's highest value in each cell, and the cells that count.

    Tiles lie side by side, as the pictures that such networks are trained on do. They are counted from the last break,
    so they fall on the same lines however the web is cut, and the last in each direction is moved into the picture.
    """
    judged = cv2.erode(mask.judged(CELL_PX, strip).view(np.uint8), _EDGE).view(np.bool_)
    height, width, (lines, columns) = _tile_lines(network), network.interface.width, strip.pixels.shape[:2]
    canvas = np.full((len(judged) * CELL_PX, judged.shape[1] * CELL_PX), -np.inf, np.float32)
    tiles, places = [], []
    for start in range(-(strip.first_line % height), strip.lines, height):
        top = max(0, min(strip.above + start, lines - height))
        rows = slice(max(start, 0), min(start + height, strip.lines))
        for column in range(0, columns, width):
            left, across = max(0, min(column, columns - width)), slice(column, min(column + width, columns))
            if judged[_cells(rows), _cells(across)].any():
                tiles.append(filled(strip.pixels[top : top + height, left : left + width], network))
                places.append((rows, across, strip.above + rows.start - top, column - left))
    for values, (rows, across, top, left) in zip(network.maps(tiles), places, strict=True):
        target = canvas[rows, across]
        target[:] = values[top : top + len(target), left : left + target.shape[1]]
    highest = cv2.dilate(canvas, np.ones((CELL_PX, CELL_PX), np.uint8), anchor=(0, 0))[::CELL_PX, ::CELL_PX]
    return np.where(judged, highest, np.float32(0)), judged


def filled(piece: Pixels, network: ImportedNetwork) -> Pixels:
    """A piece, mirrored at its far sides to the size of a tile."""
    below, right = network.interface.height - len(piece), network.interface.width - piece.shape[1]
    return cv2.copyMakeBorder(piece, 0, below, 0, right, cv2.BORDER_REFLECT)  # type: ignore[return-value]


def _tile_lines(network: ImportedNetwork) -> int:
    """A taller tile would need more context than a strip has, so the rest of it is mirrored."""
    return min(network.interface.height, MAX_CONTEXT_LINES)


def _cells(pixels: slice) -> slice:
    return slice(pixels.start // CELL_PX, -(-pixels.stop // CELL_PX))


class ImportedDetector:
    join_px = (16, 16)

    def __init__(self, network: ImportedNetwork, data: ModelData, runtime: Runtime) -> None:
        self._network, self._material = network, Material(**data.values["material"])
        self._usual = np.float32(data.values["usual"])
        self._sensitivity = runtime.sensitivity
        self._gain = np.float32(runtime.sensitivity / (data.values["threshold"] - data.values["usual"]))
        self.context_lines = context_lines(network)

    def judge(self, strip: Strip) -> Verdict:
        mask = find_mask(self._material, strip.with_context(CONTEXT_LINES))
        values, judged = raw_map(self._network, mask, strip)
        scores = np.where(judged, (values - self._usual) * self._gain, np.float32(np.nan))
        findings = findings_from_map(scores, CELL_PX, strip, _FLOOR)
        return complete_verdict(findings, scores, CELL_PX, mask, strip, self._sensitivity)
