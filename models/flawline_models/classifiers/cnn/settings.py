"""The settings of the method 'cnn'."""

from pydantic import Field, ValidationInfo, field_validator

from flawline_models.calibration.budget import DEFAULT_BUDGET, Budget
from flawline_models.classifiers.settings import CropSettings

_PAPER_CROP_PX = 64


class CnnSettings(CropSettings):
    steps: int | None = Field(None, ge=1, le=1_000_000)
    """Left out, as many as take a few minutes."""
    false_alarms_per_100_m2: Budget = DEFAULT_BUDGET

    @field_validator("crop_px")
    @classmethod
    def _patch_of_the_paper(cls, side_px: int | None, others: ValidationInfo) -> int | None:
        if others.data.get("form") != "paper":
            return side_px
        if side_px not in (None, _PAPER_CROP_PX):
            raise ValueError(f"the paper's form has patches of {_PAPER_CROP_PX} px")
        return _PAPER_CROP_PX
