"""From pictures of good patterned cloth to a lesson."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF

from flawline_models.calibration.peaks import tile_peaks
from flawline_models.calibration.samples import all_strips, pick_sample
from flawline_models.core.planes import blur, levels
from flawline_models.core.strips import BAND_LINES, Pixels, Strip
from flawline_models.detectors.nmf import Settings, paper
from flawline_models.detectors.nmf.grid import CELL_PX
from flawline_models.detectors.nmf.rebuilding import FLAT, PATCH, RebuildMapper, cell_planes, nearest
from flawline_models.detectors.nmf.repeat import block_side, find_repeat
from flawline_models.detectors.score_map import good_maps, stored
from flawline_models.errors import InputError
from flawline_models.images import to_grey
from flawline_models.material.blocks import Floats
from flawline_models.material.mask import CONTEXT_LINES, Flags, Material, learn_material
from flawline_models.method import FitResult, Progress, Scale, no_progress

_FOLDS = 4
_PIECE_PX = 512
_MAX_PIECES = 48
_REPEAT_PIECES = 12
_SAMPLES = 40_000
_BASIS_SAMPLES = 1500
_RANK = 32
_CENTRES = 512
_MIN_SAMPLES = 2000
_LEAST_MISFIT = 0.03
"""Even a pattern that repeats exactly is taken to vary by this share of its contrast."""


@dataclass(frozen=True)
class _Piece:
    pixels: Pixels
    judged: Flags
    fold: int

    @property
    def grey(self) -> Floats:
        """NaN where it is not material."""
        return np.where(self.judged, levels(to_grey(self.pixels), (1, 1)), np.float32(np.nan))


def teach_pattern(images: Sequence[Pixels], settings: Settings, scale: Scale, progress: Progress) -> FitResult:
    """Each fold of the material is scored by a fit to the others. The stored fit has seen them all."""
    random, material = np.random.default_rng(settings.seed), learn_material(images)
    strips = all_strips(_enough_parts(images), RebuildMapper.reach_lines)
    pieces = _pieces(strips, material, random)
    repeat = find_repeat([piece.grey for piece in pieces[:_REPEAT_PIECES]])
    block = block_side(repeat[0]), block_side(repeat[1])
    folds = sorted({piece.fold for piece in pieces})
    if len(folds) < 2:
        raise _too_little()

    def held_out(mappers: Sequence[paper.BlockMapper | RebuildMapper]) -> Iterator[tuple[Floats, Flags]]:
        for done, (fold, mapper) in enumerate(zip(folds, mappers, strict=True), 1):
            yield from good_maps(mapper, material, strips[fold::_FOLDS], no_progress)
            progress("Calibrating", done / len(folds))

    others = [[piece for piece in pieces if piece.fold != fold] for fold in folds]
    budget: float | None = None
    if settings.form == "paper":
        standard, limit = _fit_blocks(pieces, block, settings.deviations)
        arrays, thresholds = {"standard": standard}, np.array([limit], np.float32)
        peaks = tile_peaks(held_out([paper.BlockMapper(block, standard)] * len(folds)), CELL_PX)
    else:
        colour, budget, mappers = all(image.ndim == 3 for image in images), settings.false_alarms_per_100_m2, []
        for some in (*others, pieces):
            mappers.append(_fit_patches(some, colour, random))
            progress("Learning", len(mappers) / (len(folds) + 1))
        arrays = asdict(mappers.pop())
        peaks = tile_peaks(held_out(mappers), CELL_PX)
        thresholds = peaks.thresholds(budget, scale)
    parts = stored(material, thresholds, {"form": settings.form, "repeat_px": repeat, "block_px": block}, **arrays)
    along, across = (f"{side} px" if side else "none" for side in repeat)
    report = [f"The repeat is {along} along the web and {across} across it.", *peaks.report(thresholds, budget, scale)]
    return FitResult(parts, pick_sample(strips, material), report)


def _enough_parts(images: Sequence[Pixels]) -> Sequence[Pixels]:
    """A lone picture is cut in two, so that one half can be held out."""
    if len(images) > 1 or len(images[0]) > 2 * _PIECE_PX:
        return images
    return np.array_split(images[0], 2, int(len(images[0]) < 8 * BAND_LINES))


def _pieces(strips: Sequence[Strip], material: Material, random: np.random.Generator) -> list[_Piece]:
    """A random choice of the material, of bounded size, with the folds in turn."""
    folds: list[list[_Piece]] = [[] for _ in range(_FOLDS)]
    for index in random.permutation(len(strips)).tolist():
        strip, fold = strips[index].with_context(CONTEXT_LINES), folds[index % _FOLDS]
        if len(fold) >= _MAX_PIECES // _FOLDS:
            continue
        judged, count = material.find_mask(strip).judged(1, strip), max(1, round(strip.pixels.shape[1] / _PIECE_PX))
        parts = zip(np.array_split(strip.core, count, 1), np.array_split(judged, count, 1), strict=True)
        usable = [(pixels, known) for pixels, known in parts if known.sum() >= 2 * (PATCH * CELL_PX) ** 2]
        for choice in random.permutation(len(usable))[: -(-_MAX_PIECES // len(strips))]:
            fold.append(_Piece(np.ascontiguousarray(usable[choice][0]), usable[choice][1].copy(), index % _FOLDS))
    pieces = list(chain(*folds))
    if not pieces:
        raise _too_little()
    return [pieces[index] for index in random.permutation(len(pieces))]


def _fit_blocks(pieces: Sequence[_Piece], block: tuple[int, int], deviations: float) -> tuple[Floats, float]:
    """The mean feature, and the paper's limit from the distances of blocks that were left out of it."""
    groups = [
        paper.features(np.concatenate(rows))
        for piece in pieces
        if (rows := list(paper.whole_blocks(piece.grey, block)))
    ]
    groups = [group for group in groups if len(group)]
    if len(groups) < 2:
        raise _too_little()
    total, count = np.sum([group.sum(0) for group in groups], 0), sum(map(len, groups))
    apart = np.concatenate([paper.distances(group, (total - group.sum(0)) / (count - len(group))) for group in groups])
    return total / count, float(apart.mean() + deviations * apart.std()) + 1e-6


def _fit_patches(pieces: Sequence[_Piece], colour: bool, random: np.random.Generator) -> RebuildMapper:
    groups = list(_samples(pieces, colour, random))
    if sum(group.shape[1] for group in groups) < _MIN_SAMPLES:
        raise _too_little()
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


def _samples(pieces: Sequence[_Piece], colour: bool, random: np.random.Generator) -> Iterator[Floats]:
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
                planes = _evened(planes, piece.judged[moved][::CELL_PX, ::CELL_PX].astype(np.float32))
                patches = [sliding_window_view(plane, (PATCH, PATCH))[rows, columns] for plane in planes]
                yield np.stack(patches).reshape(len(planes), len(rows), -1)


def _evened(planes: list[Floats], weights: Floats) -> list[Floats]:
    def around(plane: Floats) -> Floats:
        return blur(plane * weights, PATCH, 2 * PATCH) / shares

    shares = blur(weights, PATCH, 2 * PATCH) + np.float32(1e-6)
    planes = [plane - around(plane) for plane in planes]
    deviation = np.sqrt(around(planes[0] * planes[0])) + FLAT
    return [plane / deviation for plane in planes]


def _too_little() -> InputError:
    return InputError("These pictures hold too little material to learn a pattern. Give more or larger pictures.")
