"""The config's articles and rules: all that may change while the line runs."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from flawline.config.grading import Grading
from flawline_drivers.settings import ConfigPath, Settings

DEFAULT_ARTICLE = "default"


class Rule(Settings):
    """A rule acts once on each defect that meets all of its conditions."""

    action: Literal["warn", "stop", "mark"]
    """Raise the warning, latch the stop request, or pulse the marker."""
    labels: tuple[str, ...] = ()
    """Only these classes; all if empty."""
    min_score: NonNegativeFloat = 0.0
    """Only defects that score this much."""
    min_size_mm: NonNegativeFloat = 0.0
    """Only defects whose longer side is this long."""
    running_mm: PositiveFloat | None = None
    """Only defects that run this far along the web. The rule acts again after each further such length."""
    zone_mm: tuple[float, float] | None = None
    """Only defects that touch this range across the web."""
    count: Annotated[int, Field(ge=1, le=10_000)] = 1
    """Act only when this many such defects lie within `within_m`."""
    within_m: PositiveFloat = 1.0
    """The length of web that `count` looks at."""
    distance_mm: NonNegativeFloat = 0.0
    """For "mark": how far downstream of the camera the marker stands."""

    @model_validator(mode="after")
    def _zone_is_ordered(self) -> Self:
        if self.zone_mm and self.zone_mm[0] >= self.zone_mm[1]:
            raise ValueError("zone_mm goes from the lower position to the higher")
        return self


DEFAULT_RULES = (
    Rule(action="warn"),
    Rule(action="stop", min_score=3, min_size_mm=10),
    Rule(action="stop", min_score=1.5, min_size_mm=150),
    Rule(action="stop", running_mm=500),
)


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str) else value


Detectors = Annotated[
    tuple[ConfigPath, ...], Field(max_length=8), BeforeValidator(_one_or_many, json_schema_input_type=str | list[str])
]


class Recipe(Settings):
    detector: Detectors = ()
    """A model file, or a list of them whose findings are merged."""
    classifier: ConfigPath | None = None
    """A model that names the defects. Without one they are named by shape."""
    good_removes: bool = False
    """Whether the classifier's verdict "good" removes a defect."""
    shadow: ConfigPath | None = None
    """A detector to compare with the live one on spare capacity. It never reaches the PLC."""
    sensitivity: PositiveFloat = 1.0
    """Multiplies every score: more than 1 finds more, with more false alarms."""
    min_defect_mm: NonNegativeFloat = 0.0
    """Defects whose longer side is shorter are not recorded."""
    hides: bool = False
    """The material comes as separate hides, so an empty belt is no fault."""
    light: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(default_factory=dict)
    """Percent for each segment of the light, by name."""


class Article(Recipe):
    """A key that is left out takes its value from [inspection]."""

    number: Annotated[PositiveInt, Field(le=65535)] | None = None
    """What the PLC calls this article."""
    rules: tuple[Rule, ...] | None = None
    """Replaces the line's [[rules]]."""
    grading: Grading = Grading()
    """Keys that differ from the line's [grading]."""
