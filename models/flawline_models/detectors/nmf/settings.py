"""The settings of the method 'nmf'."""

from typing import Literal

from pydantic import Field

from flawline_models.calibration.budget import DEFAULT_BUDGET, Budget
from flawline_models.method import MethodSettings


class NmfSettings(MethodSettings):
    form: Literal["default", "paper"] = "default"
    false_alarms_per_100_m2: Budget = DEFAULT_BUDGET
    """Sets the default form's threshold."""
    deviations: float = Field(3.0, gt=0, le=100)
    """Sets the paper's: its C."""
    seed: int = Field(0, ge=0)
