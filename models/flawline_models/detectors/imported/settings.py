"""The settings of the method 'imported'."""

from pydantic import Field

from flawline_models.calibration.budget import DEFAULT_BUDGET, Budget
from flawline_models.detectors.imported.network import MAX_TILE_PX, MIN_TILE_PX, Levels
from flawline_models.method import MethodSettings


class ImportSettings(MethodSettings):
    tile_px: int | None = Field(None, ge=MIN_TILE_PX, le=MAX_TILE_PX)
    """The side of the pictures that the network was trained on, where the file does not say."""
    output: str | None = None
    """The output that holds the map."""
    levels: Levels | None = None
    """How pixels are scaled. By default 0-1, as anomalib's exports take them, or 0-255 for a uint8 input."""
    false_alarms_per_100_m2: Budget = DEFAULT_BUDGET
