"""The false-alarm budget, and the area that it is counted over."""

from typing import Annotated

from pydantic import Field

from flawline_models.method import Scale

Budget = Annotated[float, Field(gt=0, le=100_000)]
"""False alarms per 100 m²."""

DEFAULT_BUDGET = 10.0


def area_m2(pixels: int, scale: Scale) -> float:
    return pixels * scale.mm_per_px * scale.mm_per_line / 1e6
