"""The settings of the method 'bilateral'."""

from typing import Literal

from pydantic import Field

from flawline_models.calibration.budget import DEFAULT_BUDGET, Budget
from flawline_models.method import MethodSettings


class BilateralSettings(MethodSettings):
    form: Literal["default", "paper"] = "default"
    sigma_px: float = Field(8.0, ge=4, le=12)
    """The filter's reach in the picture."""
    sigma_level: float = Field(30.0, ge=4, le=128)
    """Its reach in grey levels. The default form scales the picture so that the grain is 8 levels deep."""
    false_alarms_per_100_m2: Budget = DEFAULT_BUDGET
