"""The settings of the method 'texture'."""

from pydantic import Field

from flawline_models.calibration.budget import DEFAULT_BUDGET, Budget
from flawline_models.method import MethodSettings


class TextureSettings(MethodSettings):
    steps: int = Field(2000, ge=1, le=100_000)
    """The steps for which the network is tuned to the article."""
    false_alarms_per_100_m2: Budget = DEFAULT_BUDGET
    seed: int = Field(0, ge=0)
