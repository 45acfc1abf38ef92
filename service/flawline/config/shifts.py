"""The timetable of shifts."""

from collections.abc import Sequence
from datetime import datetime, time
from typing import Annotated

from pydantic import Field

from flawline_drivers.settings import Settings


class Shift(Settings):
    """It lasts until the next one starts."""

    name: Annotated[str, Field(min_length=1, max_length=40)]
    """What reports call this shift."""
    start: time
    """By the line's clock, such as "06:00"."""


def shift_at(shifts: Sequence[Shift], wall_s: float) -> str:
    """The name of the shift at work, or nothing if there is no timetable."""
    now = datetime.fromtimestamp(wall_s).time()
    return max(shifts, key=lambda shift: (shift.start <= now, shift.start)).name if shifts else ""
