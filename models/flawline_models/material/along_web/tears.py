"""Tears in a hide that are too wide for the check of its rim, and far deeper than the bays of a natural outline."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import ndimage

from flawline_models.core.arrays import Flags
from flawline_models.core.detector import Finding, Look
from flawline_models.material.along_web.band import area_finding

_NARROWEST_CELLS, _WIDEST_CELLS = 1.75, 24
_SHALLOWEST_CELLS = 6
_DEPTH_FACTOR = 2.0
"""A tear is at least this many times as deep as it is wide."""


def leather_row(spans: Iterable[Sequence[float]], width: float, cell: float) -> Flags:
    """The cells whose middle lies within one of these spans."""
    row = np.zeros(math.ceil(width / cell), np.bool_)
    for left, right in spans:
        row[round(left / cell) : round(right / cell)] = True
    return row


def find_tears(leather: Flags, left: float, top: float, cell: float) -> Iterator[Finding]:
    """`leather` is a map in square cells of side `cell`, whose corner lies at `left` and `top`."""
    hides, _ = ndimage.label(leather)
    for number, (rows, columns) in enumerate(ndimage.find_objects(hides), 1):
        for tear_rows, tear_columns in _tears(hides[rows, columns] == number):
            x, y = left + columns.start * cell, top + rows.start * cell
            yield area_finding(
                x + tear_columns.start * cell,
                y + tear_rows.start * cell,
                x + tear_columns.stop * cell,
                y + tear_rows.stop * cell,
                look=Look.HOLE,
            )


def _tears(hide: Flags) -> Iterator[tuple[slice, slice]]:
    radius = _WIDEST_CELLS // 2
    border = radius + 1
    from_hide = ndimage.distance_transform_edt(~np.pad(ndimage.binary_fill_holes(hide), border))
    # How far each cell lies within the line that a disc can follow around the hide.
    depths = (ndimage.distance_transform_edt(from_hide <= radius) - radius)[border:-border, border:-border]
    from_hide = from_hide[border:-border, border:-border]
    bays, _ = ndimage.label((depths > 1) & (from_hide > 0))
    for number, box in enumerate(ndimage.find_objects(bays), 1):
        bay = bays[box] == number
        depth = depths[box][bay].max()
        least_depth = max(_SHALLOWEST_CELLS, _DEPTH_FACTOR * (2 * from_hide[box][bay].max() - 1))
        if depth >= least_depth and bay.sum() / depth >= _NARROWEST_CELLS:
            yield box
