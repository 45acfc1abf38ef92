"""Compiling the kernels that only an edge or a flaw calls, which would otherwise hold up a running line."""

from functools import cache
from typing import Any

import numpy as np

from flawline_models.core.detector import Finding
from flawline_models.core.strips import BAND_LINES, Pixels, Strip
from flawline_models.material.blocks import BIN_PX
from flawline_models.material.description import Material
from flawline_models.material.mask import find_mask
from flawline_models.material.verdict import complete_verdict

_SIDE_PX, _EDGE_PX, _DEAD_COLUMN = 512, 64, 256
_NOISE = Material(darkest=50, lightest=200, flattest=0.01, low=(), high=(), selvedge_blocks=2, has_edges=True)


@cache
def warm_up(dtype: np.dtype[np.unsignedinteger[Any]]) -> None:
    """Judge made-up cloth that has an edge and a dead pixel, in pixels of this type."""
    levels = np.random.default_rng(0).uniform(0.3, 0.6, (_SIDE_PX, _SIDE_PX))
    levels[:, :_EDGE_PX], levels[:, _DEAD_COLUMN] = 1, 0
    pixels: Pixels = (levels * np.iinfo(dtype).max).astype(dtype)
    strip = Strip.whole(pixels)
    finding = Finding(_DEAD_COLUMN, 0, 1, BAND_LINES, 2, _DEAD_COLUMN, 0)
    scores = np.zeros((_SIDE_PX // BIN_PX, _SIDE_PX // BIN_PX), np.float32)
    complete_verdict([finding], scores, BIN_PX, find_mask(_NOISE, strip), strip, sensitivity=1)
