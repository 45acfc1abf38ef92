"""The config's tables for grading rolls and hides."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from flawline_drivers.settings import Settings

Percent = Annotated[float, Field(ge=0, le=100)]


def _false_as_none(value: object) -> object:
    """TOML has no null."""
    if value is True:
        raise ValueError("give the limit as a number, or write false to switch the rule off")
    return None if value is False else value


_OR_FALSE = BeforeValidator(_false_as_none, json_schema_input_type=float | Literal[False])


class HideGrade(Settings):
    """A hide gets the first grade whose limits it meets."""

    name: Annotated[str, Field(min_length=1, max_length=40)]
    """What reports call this grade."""
    min_usable_percent: Percent = 0.0
    """The share of the hide that must lie clear of defects."""
    max_defects: NonNegativeInt | None = None
    """The most defects allowed; any number if left out."""


DEFAULT_HIDE_GRADES = (
    HideGrade(name="A", min_usable_percent=95),
    HideGrade(name="B", min_usable_percent=85),
    HideGrade(name="C", min_usable_percent=70),
)


class Grading(Settings):
    units: Literal["metres", "yards"] = "metres"
    """The buyer's units. They choose the table of points, and the length that scores at most 4."""
    max_points: NonNegativeFloat = 40.0
    """The most points that a first-quality roll or piece may have, per 100 m² or 100 yd²."""
    holes: Literal["by-size", "always-4"] = "by-size"
    """A hole scores 2 up to 25 mm (1 in) and else 4, or always 4."""
    hole_labels: tuple[str, ...] = ("hole",)
    """The classes that score as holes."""
    long_scores_in_each: bool = True
    """A defect that is over 230 mm (9 in) long scores 4 in each metre or yard that it touches."""
    max_running: Annotated[PositiveFloat | None, _OR_FALSE] = 10.0
    """A defect that runs for more metres or yards fails the roll; false for no limit."""
    max_full_width: Annotated[NonNegativeFloat | None, _OR_FALSE] = 4.0
    """The most full-width defects per 100 m or 100 yd; false for no limit."""
    max_uninspected_percent: Annotated[float, Field(ge=0, le=20)] = 1.0
    """A roll with more of its area not inspected is not graded."""
    min_piece: PositiveFloat = 20.0
    """The shortest piece that the cut plan may keep, in metres or yards."""
    hide_margin_mm: Annotated[float, Field(ge=0, le=500)] = 20.0
    """Leather this near to a defect is not usable."""
    hide_grades: Annotated[tuple[HideGrade, ...], Field(min_length=1)] = DEFAULT_HIDE_GRADES
    """From best to worst. A hide that meets none is rejected."""


class Roller(Settings):
    """A roller that touches the web, and so may mark it once a turn."""

    name: Annotated[str, Field(min_length=1, max_length=80)]
    """What reports call this roller."""
    diameter_mm: PositiveFloat
    """Over its covering."""


class RollSettings(Settings):
    """All of the config that a roll's report depends on. It is stored with the roll."""

    line: str
    classes: tuple[str, ...]
    hides: bool
    grading: Grading
    rollers: tuple[Roller, ...]
    fails_despite_gaps: bool = True
    """A roll that would fail even if all that was not seen were good fails, and is not left ungraded."""
