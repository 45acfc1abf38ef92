"""The default form: patches are projected on one fixed basis, and rebuilt as the nearest good patch."""

from dataclasses import dataclass
from typing import Any

import cv2
import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.planes import blur, levels, shrink, usual
from flawline_models.core.strips import Pixels
from flawline_models.detectors.nmf.grid import CELL_PX
from flawline_models.images import to_grey

PATCH = 16
"""A patch's side, in cells. Patches overlap by half."""
FLAT = np.float32(0.5)
"""Added to a patch's deviation, in levels, so that a blank one is not all noise."""
_STEP = PATCH // 2
_WINDOW = np.outer(*[np.sin(np.pi * (np.arange(PATCH) + 0.5) / PATCH) ** 2] * 2).astype(np.float32).reshape(-1)
_LINE = np.full(13, 1 / 13, np.float32)
_POINT = np.ones(1, np.float32)
_PLAIN = 9.0
"""A misfit counts for no more than this in the wide channels, which would smear a strong defect far beyond itself."""


def cell_planes(pixels: Pixels, colour: bool) -> list[Floats]:
    """Grey and, if wanted and there, two differences of colours."""

    def cells(some: Pixels) -> Floats:
        return shrink(blur(levels(some, (CELL_PX, CELL_PX)), 0.8, 2), CELL_PX)

    if not colour or pixels.ndim == 2:
        return [cells(to_grey(pixels))]
    red, green, blue = np.moveaxis(cells(pixels), 2, 0)
    return [np.float32(0.299) * red + np.float32(0.587) * green + np.float32(0.114) * blue, red - green, blue - green]


def nearest(coefficients: Floats, centres: Floats, half_squares: Floats) -> NDArray[np.intp]:
    closeness = coefficients @ centres.T
    closeness -= half_squares
    return closeness.argmax(1)


@dataclass(frozen=True)
class RebuildMapper:
    """The channels: light and dark spots, lines across, lines along, light and dark stains, disorder and colour."""

    basis: Floats
    """Orthonormal columns that span the learnt non-negative basis, less each patch's mean."""
    centres: Floats
    """The coefficients of the good patches that stand for all."""
    patches: Floats
    """Those patches in each plane, less the cloth's mean and in units of its grey deviation."""
    trust: Floats
    """For each of their cells, one over the deviation of the good patches that they stand for."""
    furthest: Floats
    """One number: few good patches' coefficients lie further than this from the nearest centre, squared."""
    cell_px = CELL_PX
    reach_lines = 160

    def maps(self, pixels: Pixels, judged: Flags, first_line: int) -> Floats:
        maps = np.zeros((8, *judged.shape), np.float32)
        if min(judged.shape) < PATCH:
            return maps + np.float32(np.nan)
        (misfit, *tints), covered = self._misfits(cell_planes(pixels, len(self.patches) > 1), judged, first_line)
        maps[0] = blur(misfit, 0.7, 2)
        np.clip(misfit, -_PLAIN, _PLAIN, out=misfit)
        maps[4] = blur(misfit, 3, 6, cv2.BORDER_CONSTANT)
        maps[1], maps[5] = -maps[0], -maps[4]
        fine = misfit - blur(misfit, 2, 4)
        maps[2], maps[3] = (
            np.abs(cv2.sepFilter2D(fine, -1, *way, borderType=cv2.BORDER_CONSTANT))
            for way in ((_LINE, _POINT), (_POINT, _LINE))
        )
        maps[6] = np.sqrt(blur(fine * fine, 4, 8))
        if tints:
            maps[7] = np.hypot(blur(tints[0], 2, 4), blur(tints[1], 2, 4))
        maps[0, ~covered] = np.nan
        return maps

    def _misfits(self, planes: list[Floats], judged: Flags, first_line: int) -> tuple[list[Floats], Flags]:
        """Each plane less its rebuilt self, in deviations of good material, and the cells that a whole patch covers."""
        tops, lefts = (np.minimum(np.arange(0, size - _STEP, _STEP), size - PATCH) for size in judged.shape)
        square = np.ones((PATCH, PATCH), np.uint8)
        whole = cv2.erode(judged.view(np.uint8), square, anchor=(0, 0))[np.ix_(tops, lefts)].astype(np.float32)
        labels, gains = np.empty(whole.shape, np.intp), np.empty(whole.shape, np.float32)
        means, sound = np.empty((len(planes), *whole.shape), np.float32), whole.copy()
        windows = [sliding_window_view(plane, (PATCH, PATCH)) for plane in planes]
        half_squares, shapes = np.square(self.centres).sum(1) / 2, self.patches[0] @ self.basis
        shapes /= np.square(shapes).sum(1, keepdims=True) + np.float32(1e-3)
        # Row by row, so that BLAS sees the same shapes, and so rounds the same, however long the strip is.
        for row, top in enumerate(tops):
            for mean, window in zip(means[1:], windows[1:], strict=True):
                mean[row] = window[top, lefts].mean((1, 2))
            grey = windows[0][top, lefts].reshape(len(lefts), -1)
            means[0, row] = grey.mean(1)
            grey -= means[0, row, :, None]
            deviations = np.sqrt(np.einsum("ij,ij->i", grey, grey) / PATCH**2) + FLAT
            coefficients = grey @ self.basis
            scaled = coefficients / deviations[:, None]
            labels[row] = label = nearest(scaled, self.centres, half_squares)
            sound[row] *= np.square(scaled - self.centres[label]).sum(1) <= self.furthest
            gains[row] = np.einsum("ij,ij->i", coefficients, shapes[label])
        means -= gains * self.patches.mean(2)[: len(planes), labels]
        gain = np.maximum(_around(gains, sound, whole, first_line), FLAT)
        misfits, weights = [], np.empty_like(planes[0])
        for plane, mean, patches, trust in zip(planes, means, self.patches, self.trust, strict=False):
            sums, weights[:] = np.zeros_like(plane), 0
            level = _around(mean, sound, whole, first_line)
            _add_misfits(plane, tops, lefts, whole, labels, level, gain, patches, trust, _WINDOW, sums, weights)
            misfits.append(sums / (weights + np.float32(1e-12)))
        return misfits, weights > 0


def _around(values: Floats, sound: Floats, whole: Floats, first_line: int) -> Floats:
    """The median over patches that do not overlap, so that a stain is compared with the cloth around it.

    Only sound patches count, where there are any: else a wide stain would make the cloth beside it look light.
    """
    out, first = np.empty_like(values), first_line // (PATCH * CELL_PX)
    for row in range(min(2, len(values))):
        for column in range(min(2, values.shape[1])):
            part: Any = np.s_[row::2, column::2]
            best, other = (usual(values[part], weights[part], 1, 1, first) for weights in (sound, whole))
            out[part] = np.where(best != 0, best, other)
    return out


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_misfits(
    plane: Floats,
    tops: NDArray[np.intp],
    lefts: NDArray[np.intp],
    whole: Floats,
    labels: NDArray[np.intp],
    level: Floats,
    gain: Floats,
    patches: Floats,
    trust: Floats,
    window: Floats,
    sums: Floats,
    weights: Floats,
) -> None:
    """Add each whole patch's difference from its rebuilt self to `sums`, and its fading window to `weights`."""
    seen = np.empty(len(window), np.float32)
    for row, top in enumerate(tops):
        for column, left in enumerate(lefts):
            if not whole[row, column]:
                continue
            good, sure = patches[labels[row, column]], trust[labels[row, column]]
            mean, scale, first = level[row, column], np.float32(1) / gain[row, column], np.uint64(left)
            for y in range(PATCH):
                for x in range(PATCH):
                    seen[y * PATCH + x] = plane[np.uint64(top + y), first + np.uint64(x)]
            for i in range(len(seen)):
                seen[i] = ((seen[i] - mean) * scale - good[i]) * sure[i] * window[i]
            for y in range(PATCH):
                for x in range(PATCH):
                    sums[np.uint64(top + y), first + np.uint64(x)] += seen[y * PATCH + x]
                    weights[np.uint64(top + y), first + np.uint64(x)] += window[y * PATCH + x]
