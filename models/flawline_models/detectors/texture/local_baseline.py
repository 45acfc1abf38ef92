"""A plane's usual value near each place: a median across the web, which no defect or running fault can move."""

import numpy as np

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.overview import BLOCK_PX
from flawline_models.core.strips import BAND_LINES
from flawline_models.detectors.texture.cells import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.kernels import kernel

_NODE_PX = 128
"""The distance across the web between the places where the median is taken."""
_REACH_PX = 384
"""A median takes in this much on each side, so that a fault must be very wide to move it."""
_NARROW_PX = 1024
_GROUP_BLOCKS, _NARROW_GROUP_BLOCKS = 4, 2
"""Blocks are averaged in groups before the median. A narrow picture has smaller groups, so as to have enough."""
_SLOPE_NODES = 3
"""Near an edge the median is carried on along its slope, which is measured to the node this many further in."""
_MAX_EXTRAPOLATION_PX = 0.75 * _REACH_PX
_SLOPE_DAMPING_PX = 60
"""A slope measured over less than about this distance is mostly noise, and counts for less."""


def local_baseline(plane: Floats, usable: Flags, reach_lines: int = BAND_LINES) -> Floats:
    """For each cell, the plane's usual value around it. The plane spans the blocks of `usable` at any resolution.

    It is taken at nodes on the borders of bands, from the usable blocks within `reach_lines`, and interpolated.
    """
    bands, blocks = usable.shape
    group_blocks = _GROUP_BLOCKS if blocks * BLOCK_PX > _NARROW_PX else _NARROW_GROUP_BLOCKS
    nodes = _nodes(plane, usable, reach_lines * (len(plane) // bands) // BAND_LINES, group_blocks)
    return _between_nodes(nodes, blocks * BLOCK_PX // CELL_PX)


@kernel
def _nodes(plane: Floats, usable: Flags, reach_rows: int, group_blocks: int) -> Floats:
    """The median over groups of blocks. Where they lie to one side of a node, it is carried on along the slope."""
    (bands, blocks), (rows, columns) = usable.shape, plane.shape
    band_rows, block_columns, group_px = rows // bands, columns // blocks, group_blocks * BLOCK_PX
    groups, count = -(-blocks // group_blocks), (blocks * BLOCK_PX - 1) // _NODE_PX + 2
    nodes, medians = np.empty((bands + 1, count), np.float32), np.empty(count, np.float32)
    sums, centres = np.empty((2, columns), np.float32), np.empty(count, np.float32)
    means, good = np.empty(groups, np.float32), np.empty(groups, np.bool_)
    pool = np.empty(2 * _REACH_PX // group_px, np.float32)
    for row in range(bands + 1):
        first = max(0, min(row - 1, bands - 2))
        last, top = min(first + 1, bands - 1), max(0, min(row * band_rows - reach_rows, rows - 2 * reach_rows))
        upper = lower = 0
        for x in range(columns):
            sums[0, x] = sums[1, x] = 0
        for y in range(top, min(top + 2 * reach_rows, rows)):
            side = y // band_rows - first
            total, line, upper, lower = sums[side], plane[y], upper + 1 - side, lower + side
            for x in range(columns):
                total[x] += line[x]
        for group in range(groups):
            some = every = np.float32(0)
            some_rows = every_rows = 0
            for block in range(group * group_blocks, min((group + 1) * group_blocks, blocks)):
                above = below = np.float32(0)
                for x in range(block * block_columns, (block + 1) * block_columns):
                    above, below = above + sums[0, x], below + sums[1, x]
                some += above * np.float32(usable[first, block]) + below * np.float32(usable[last, block])
                some_rows += upper * usable[first, block] + lower * usable[last, block]
                every, every_rows = every + above + below, every_rows + upper + lower
            good[group] = 2 * some_rows >= every_rows
            means[group] = (some / some_rows if good[group] else every / every_rows) / block_columns
        for node in range(count):
            start = max(0, (node * _NODE_PX - _REACH_PX) // group_px)
            end, size, places = min(groups, (node * _NODE_PX + _REACH_PX) // group_px), 0, 0
            for strict in range(1, -1, -1):
                for group in range(start, end):
                    if good[group] or not strict:
                        pool[size], size, places = means[group], size + 1, places + group
                if size:
                    break
            # Counting ranks has no branches to mispredict, which makes it quicker than sorting so few values.
            low, high = np.float32(-1e30), np.float32(1e30)
            for i in range(size):
                under = over = np.int32(0)
                for j in range(size):
                    under, over = np.int32(under + (pool[j] < pool[i])), np.int32(over + (pool[j] > pool[i]))
                low = max(low, pool[i] if 2 * under < size else low)
                high = min(high, pool[i] if 2 * over < size else high)
            medians[node] = (low + high) / 2
            centres[node] = (places / size + 0.5) * group_px if strict else np.float32(-1)
        for node in range(count):
            off, nodes[row, node] = node * _NODE_PX - centres[node], medians[node]
            inner = min(max(node + (_SLOPE_NODES if off < 0 else -_SLOPE_NODES), 0), count - 1)
            if min(centres[node], centres[inner]) >= 0 and abs(off) <= _MAX_EXTRAPOLATION_PX:
                run = centres[node] - centres[inner]
                nodes[row, node] += off * (medians[node] - medians[inner]) * run / (run * run + _SLOPE_DAMPING_PX**2)
    return nodes


@kernel
def _between_nodes(nodes: Floats, columns: int) -> Floats:
    step = _NODE_PX // CELL_PX
    cells, lines = np.empty(((len(nodes) - 1) * BAND_CELLS, columns), np.float32), np.empty((2, columns), np.float32)
    for row in range(len(nodes)):
        upper, lower = lines[(row + 1) % 2], lines[row % 2]
        for x in range(columns):
            left, share = nodes[row, x // step], np.float32(x % step + 0.5) / np.float32(step)
            lower[x] = left + (nodes[row, x // step + 1] - left) * share
        for y in range(BAND_CELLS if row else 0):
            out, share = cells[(row - 1) * BAND_CELLS + y], np.float32((y + 0.5) / BAND_CELLS)
            for x in range(columns):
                out[x] = upper[x] + (lower[x] - upper[x]) * share
    return cells
