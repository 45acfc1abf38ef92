"""The settings of the method 'dictionary'."""

from typing import Literal

from pydantic import Field

from flawline_models.classifiers.settings import CropSettings


class DictionarySettings(CropSettings):
    codes: Literal["lda", "dfdl"] = "lda"
    """While learning: the paper's codes, pulled towards their class mean, or the sparse codes of plain DFDL."""
    atoms: int = Field(100, ge=1, le=1000)
    ridge: float = Field(0.01, ge=1e-5, le=10)
    """The paper's λ."""
    pull: float = Field(0.001, ge=0, le=10)
    """The paper's λ₂."""
