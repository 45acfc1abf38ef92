"""The grid on which the texture detector gives its scores."""

from flawline_models.core.strips import BAND_LINES

CELL_PX = 8
BAND_CELLS = BAND_LINES // CELL_PX
