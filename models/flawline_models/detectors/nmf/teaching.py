"""Teaching a pattern from pictures of good cloth, with thresholds from cross-validation."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from flawline_models.calibration.peaks import tile_peaks
from flawline_models.calibration.samples import all_strips, pick_sample
from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.strips import Pixels
from flawline_models.detectors.nmf import paper
from flawline_models.detectors.nmf.folds import (
    FOLDS,
    FoldPiece,
    at_least_two_pictures,
    choose_pieces,
    too_little_material,
)
from flawline_models.detectors.nmf.grid import CELL_PX
from flawline_models.detectors.nmf.patch_fitting import fit_patches
from flawline_models.detectors.nmf.rebuilding import RebuildMapper
from flawline_models.detectors.nmf.repeat import block_side, find_repeat
from flawline_models.detectors.nmf.settings import NmfSettings
from flawline_models.detectors.score_map import good_maps, model_data
from flawline_models.material.learning import learn_material
from flawline_models.method import FitResult, Progress, Scale, no_progress

_REPEAT_PIECES = 12
"""The repeat is measured on this many pieces."""


def teach_pattern(images: Sequence[Pixels], settings: NmfSettings, scale: Scale, progress: Progress) -> FitResult:
    """Each fold of the material is scored by a fit to the others. The stored fit has seen them all."""
    random, material = np.random.default_rng(settings.seed), learn_material(images)
    strips = all_strips(at_least_two_pictures(images), RebuildMapper.reach_lines)
    pieces = choose_pieces(strips, material, random)
    repeat = find_repeat([piece.grey for piece in pieces[:_REPEAT_PIECES]])
    block = block_side(repeat[0]), block_side(repeat[1])
    folds = sorted({piece.fold for piece in pieces})
    if len(folds) < 2:
        raise too_little_material()

    def held_out(mappers: Sequence[paper.BlockMapper | RebuildMapper]) -> Iterator[tuple[Floats, Flags]]:
        for done, (fold, mapper) in enumerate(zip(folds, mappers, strict=True), 1):
            yield from good_maps(mapper, material, strips[fold::FOLDS], no_progress)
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
            mappers.append(fit_patches(some, colour, random))
            progress("Learning", len(mappers) / (len(folds) + 1))
        arrays = asdict(mappers.pop())
        peaks = tile_peaks(held_out(mappers), CELL_PX)
        thresholds = peaks.thresholds(budget, scale)
    data = model_data(material, thresholds, {"form": settings.form, "repeat_px": repeat, "block_px": block}, **arrays)
    along, across = (f"{side} px" if side else "none" for side in repeat)
    report = [f"The repeat is {along} along the web and {across} across it.", *peaks.report(thresholds, budget, scale)]
    return FitResult(data, pick_sample(strips, material), report)


def _fit_blocks(pieces: Sequence[FoldPiece], block: tuple[int, int], deviations: float) -> tuple[Floats, float]:
    """The mean feature, and the paper's limit from the distances of blocks that were left out of it."""
    groups = [
        paper.features(np.concatenate(rows))
        for piece in pieces
        if (rows := list(paper.whole_blocks(piece.grey, block)))
    ]
    groups = [group for group in groups if len(group)]
    if len(groups) < 2:
        raise too_little_material()
    total: Any = np.sum([group.sum(0) for group in groups], 0)
    count = sum(map(len, groups))
    apart = np.concatenate([paper.distances(group, (total - group.sum(0)) / (count - len(group))) for group in groups])
    return total / count, float(apart.mean() + deviations * apart.std()) + 1e-6
