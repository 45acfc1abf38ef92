"""The settings of the method 'gabor-lle'."""

from pydantic import Field

from flawline_models.classifiers.settings import CropSettings


class GaborLleSettings(CropSettings):
    unknown_share: float = Field(0.05, ge=0, le=0.5)
    """The share of a known class's pictures that may lie beyond its distance limit. 0 turns the limits off."""
    alpha: float = Field(0.1, ge=0, le=1)
    """How far supervision pushes classes apart."""
