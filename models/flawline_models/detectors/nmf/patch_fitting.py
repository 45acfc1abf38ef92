"""Fitting the default form: a non-negative basis, and the good patches that stand for all others."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF

from flawline_models.core.arrays import Floats
from flawline_models.core.planes import blur
from flawline_models.detectors.nmf.folds import FoldPiece, too_little_material
from flawline_models.detectors.nmf.grid import CELL_PX
from flawline_models.detectors.nmf.rebuilding import FLAT, PATCH, RebuildMapper, cell_planes, nearest

_SAMPLES = 40_000
_MIN_SAMPLES = 2000
_BASIS_SAMPLES = 1500
"""The factoring is slow, so it takes only this many of the patches."""
_RANK = 32
_CENTRES = 512
_LEAST_MISFIT = 0.03
"""Even a pattern that repeats exactly is taken to vary by this share of its contrast."""


def fit_patches(pieces: Sequence[FoldPiece], colour: bool, random: np.random.Generator) -> RebuildMapper:
    groups = list(_samples(pieces, colour, random))
    if sum(group.shape[1] for group in groups) < _MIN_SAMPLES:
        raise too_little_material()
    samples = np.concatenate(groups, axis=1)
    samples = samples[:, random.permutation(samples.shape[1])]
    raw = samples[0, :_BASIS_SAMPLES]
    factoring = NMF(_RANK, init="nndsvd", max_iter=40, tol=0, random_state=0).fit(raw - raw.min(1, keepdims=True))
    parts = factoring.components_ - factoring.components_.mean(1, keepdims=True)
    basis = np.linalg.qr(parts.T)[0].astype(np.float32)
    basis -= basis.mean(0)
    coefficients = samples[0] @ basis / (samples[0].std(1, keepdims=True) + np.float32(0.01))
    count = min(_CENTRES, samples.shape[1] // 40)
    # The jitter keeps a pattern that repeats exactly, as a drawn one does, from having fewer patches than centres.
    start = coefficients + random.normal(0, 1e-2, coefficients.shape).astype(np.float32)
    centres = KMeans(count, init=start[:count], n_init=1, max_iter=5).fit(start).cluster_centers_
    labels = nearest(coefficients, centres, np.square(centres).sum(1) / 2)
    members = csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))), (count, len(labels)))
    sizes = members.sum(1)[:, None]
    patches = np.stack([members @ plane / np.maximum(sizes, 1) for plane in samples])
    squares = np.square(samples - patches[:, labels])
    usual = np.median(squares.mean(2), axis=1)[:, None, None] + np.float32(_LEAST_MISFIT**2)
    # Clipped, so that a defect among the good pictures does not widen what is tolerated.
    variances = np.stack([members @ plane for plane in np.minimum(squares, 25 * usual)])
    variances = (variances + 5 * usual) / (sizes + 5)
    kept = (sizes[:, 0] >= 4) & (variances[0].mean(1) < 3 * usual[0, 0])
    trust = 1 / np.sqrt(variances[:, kept] + usual / 10)
    furthest = np.quantile(np.square(coefficients - centres[labels]).sum(1), [0.97])
    arrays = (basis, centres[kept], patches[:, kept], trust, furthest)
    return RebuildMapper(*(np.ascontiguousarray(array, np.float32) for array in arrays))


def _samples(pieces: Sequence[FoldPiece], colour: bool, random: np.random.Generator) -> Iterator[Floats]:
    """Whole patches in (plane, patch, cell), from every pixel's offset, less the light's slow changes."""
    side, area = PATCH * CELL_PX, sum(int(piece.judged.sum()) for piece in pieces)
    for piece in pieces:
        fits = cv2.erode(piece.judged.view(np.uint8), np.ones((side, side), np.uint8), anchor=(0, 0))
        places = np.argwhere(fits[: len(fits) - side, : fits.shape[1] - side])
        places = places[random.permutation(len(places))[: _SAMPLES * int(piece.judged.sum()) // area]]
        for offset in np.ndindex(CELL_PX, CELL_PX):
            rows, columns = (places[(places % CELL_PX == offset).all(1)] // CELL_PX).T
            if len(rows):
                moved = slice(offset[0], None), slice(offset[1], None)
                planes = cell_planes(np.ascontiguousarray(piece.pixels[moved]), colour)
                planes = _without_lighting(planes, piece.judged[moved][::CELL_PX, ::CELL_PX].astype(np.float32))
                patches = [sliding_window_view(plane, (PATCH, PATCH))[rows, columns] for plane in planes]
                yield np.stack(patches).reshape(len(planes), len(rows), -1)


def _without_lighting(planes: list[Floats], weights: Floats) -> list[Floats]:
    def local_mean(plane: Floats) -> Floats:
        return blur(plane * weights, PATCH, 2 * PATCH) / shares

    shares = blur(weights, PATCH, 2 * PATCH) + np.float32(1e-6)
    planes = [plane - local_mean(plane) for plane in planes]
    deviation = np.sqrt(local_mean(planes[0] * planes[0])) + FLAT
    return [plane / deviation for plane in planes]
