"""The blocks of one repeat into which the web is cut, counted from its left side and from the last break."""

import numpy as np
from numpy.typing import NDArray

CELL_PX = 2


def blocks_of_cells(cells: int, side_px: int, first_px: int = 0) -> NDArray[np.intp]:
    """For each cell along one axis, the block that holds its middle. The first block is 0."""
    blocks = (first_px + np.arange(cells) * CELL_PX + CELL_PX // 2) // side_px
    return np.asarray(blocks - blocks[0], np.intp)
