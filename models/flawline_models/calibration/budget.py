"""The false-alarm budget."""

from typing import Annotated

from pydantic import Field

Budget = Annotated[float, Field(gt=0, le=100_000)]
"""False alarms per 100 m²."""
