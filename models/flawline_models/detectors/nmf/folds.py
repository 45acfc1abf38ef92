"""Dividing good material into folds for cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.planes import levels
from flawline_models.core.strips import BAND_LINES, Pixels, Strip
from flawline_models.detectors.nmf.grid import CELL_PX
from flawline_models.detectors.nmf.rebuilding import PATCH
from flawline_models.errors import InputError
from flawline_models.images import to_grey
from flawline_models.material.description import Material
from flawline_models.material.mask import CONTEXT_LINES, find_mask

FOLDS = 4
_PIECE_PX = 512
_MAX_PIECES = 48
"""Bounds the time that teaching takes, however much material it is given."""


@dataclass(frozen=True)
class FoldPiece:
    pixels: Pixels
    judged: Flags
    fold: int

    @property
    def grey(self) -> Floats:
        """NaN where it is not material."""
        return np.where(self.judged, levels(to_grey(self.pixels), (1, 1)), np.float32(np.nan))


def at_least_two_pictures(images: Sequence[Pixels]) -> Sequence[Pixels]:
    """A lone picture is cut in two, so that one half can be held out."""
    if len(images) > 1 or len(images[0]) > 2 * _PIECE_PX:
        return images
    return np.array_split(images[0], 2, int(len(images[0]) < 8 * BAND_LINES))


def choose_pieces(strips: Sequence[Strip], material: Material, random: np.random.Generator) -> list[FoldPiece]:
    """A random choice of the material, of bounded size, with the folds in turn."""
    folds: list[list[FoldPiece]] = [[] for _ in range(FOLDS)]
    for index in random.permutation(len(strips)).tolist():
        strip, fold = strips[index].with_context(CONTEXT_LINES), folds[index % FOLDS]
        if len(fold) >= _MAX_PIECES // FOLDS:
            continue
        judged, count = find_mask(material, strip).judged(1, strip), max(1, round(strip.pixels.shape[1] / _PIECE_PX))
        parts = zip(np.array_split(strip.core, count, 1), np.array_split(judged, count, 1), strict=True)
        usable = [(pixels, known) for pixels, known in parts if known.sum() >= 2 * (PATCH * CELL_PX) ** 2]
        for choice in random.permutation(len(usable))[: -(-_MAX_PIECES // len(strips))]:
            fold.append(FoldPiece(np.ascontiguousarray(usable[choice][0]), usable[choice][1].copy(), index % FOLDS))
    pieces = list(chain(*folds))
    if not pieces:
        raise too_little_material()
    return [pieces[index] for index in random.permutation(len(pieces))]


def too_little_material() -> InputError:
    return InputError("These pictures hold too little material to learn a pattern. Give more or larger pictures.")
