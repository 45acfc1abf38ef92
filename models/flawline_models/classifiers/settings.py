"""The settings that every classifier has."""

from typing import Literal

from pydantic import Field

from flawline_models.core.strips import MAX_CONTEXT_LINES
from flawline_models.examples import MIN_SIDE_PX
from flawline_models.method import MethodSettings

Form = Literal["default", "paper"]
"""Whether a method runs as its paper describes it, or in the form that measured better."""


class CropSettings(MethodSettings):
    form: Form = "default"
    crop_px: int | None = Field(None, ge=MIN_SIDE_PX, le=MAX_CONTEXT_LINES, multiple_of=16, validate_default=True)
    """The side of a crop. Left out, it is 96, or less where the pictures are smaller."""
    seed: int = Field(0, ge=0)
