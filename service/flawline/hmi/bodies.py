"""What the POST requests of the JSON interface take."""

from collections.abc import Collection, Iterable
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from flawline.quality.points import UNITS
from flawline.quality.reviews import ReviewVerdict

MAX_ID = 2**62
Text = Annotated[str, Field(max_length=1000)]


def refusal_of_keys(given: Iterable[str], known: Collection[str]) -> str:
    """Empty if all are known. Any other is refused, so that a misspelt one is not lost unnoticed."""
    unknown = ", ".join(repr(key) for key in given if key not in known)
    return unknown and f"unknown key {unknown}; it takes {', '.join(known) or 'no keys'}"


class RequestBody(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, body: object) -> object:
        if isinstance(body, dict) and (refusal := refusal_of_keys(body, cls.model_fields)):
            raise ValueError(refusal)
        return body


class AcknowledgeBody(RequestBody):
    stop_number: Annotated[int, Field(ge=0, le=MAX_ID)] | None = None
    loss: Annotated[str, Field(max_length=10_000)] = ""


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

    @field_validator("metres", "yards", mode="before")
    @classmethod
    def _no_boolean(cls, length: object) -> object:
        """Otherwise false would state that nothing passed. The page sends its numbers as text."""
        if isinstance(length, bool):
            raise ValueError("give a number")
        return length

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.metres is None) == (self.yards is None):
            raise ValueError("give the length that passed as either metres or yards")
        return self

    @property
    def passed_mm(self) -> float:
        return sum((getattr(self, name) or 0.0) * unit.mm for name, unit in UNITS.items())
