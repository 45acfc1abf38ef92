"""What the POST requests of the JSON interface take."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from flawline.quality.points import UNITS
from flawline.quality.reviews import ReviewVerdict

MAX_ID = 2**62
Text = Annotated[str, Field(max_length=1000)]


class RequestBody(BaseModel):
    """A key that is not known is refused, so that a misspelt one is not lost unnoticed."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, body: object) -> object:
        if isinstance(body, dict) and (unknown := [key for key in body if key not in cls.model_fields]):
            known = ", ".join(cls.model_fields) or "no keys"
            raise ValueError(f"unknown key {', '.join(map(repr, unknown))}; this request takes {known}")
        return body


class AcknowledgeBody(RequestBody):
    stop_number: Annotated[int, Field(ge=0, le=MAX_ID)] | None = None


class NewRollBody(RequestBody):
    name: Text = ""
    lot: Text = ""
    order: Text = ""
    shift: Text = ""
    operator: Text = ""


class ArticleBody(RequestBody):
    name: Text


class TeachBody(RequestBody):
    name: Text
    metres: Annotated[float, Field(gt=0, le=1000)] = 2.0


class ReviewBody(RequestBody):
    verdict: ReviewVerdict
    label: Text = ""


class ChangeBody(RequestBody):
    by: Text = ""


class CorrectionBody(ChangeBody, NewRollBody):
    """Only the keys that are sent are corrected."""

    article: Text = ""


class GapBody(ChangeBody):
    metres: float | None = None
    yards: float | None = None

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.metres is None) == (self.yards is None):
            raise ValueError("give the length that passed as either metres or yards")
        return self

    @property
    def passed_mm(self) -> float:
        return sum((getattr(self, name) or 0.0) * unit.mm for name, unit in UNITS.items())
