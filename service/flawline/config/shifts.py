"""The timetable of shifts."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time
from typing import Annotated, Literal, get_args

from pydantic import Field, field_validator

from flawline_drivers.settings import Settings

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)


class Shift(Settings):
    """It lasts until the next one starts."""

    name: Annotated[str, Field(min_length=1, max_length=40)]
    """What reports call this shift."""
    start: time
    """By the line's clock, such as "06:00"."""
    days: Annotated[tuple[Day, ...], Field(min_length=1)] = DAYS
    """The days on which it starts."""

    @field_validator("start", mode="before", json_schema_input_type=str)
    @classmethod
    def _time_of_day(cls, written: object) -> time:
        """Pydantic's own reading refuses "6:00", and takes 6 as a number of seconds."""
        for form in ("%H:%M", "%H:%M:%S"):
            with suppress(ValueError):
                return datetime.strptime(str(written), form).time()
        raise ValueError('write a time from "00:00" to "23:59" with no time zone, such as "06:00"')


def shift_at(shifts: Sequence[Shift], wall_s: float) -> str:
    """The name of the shift at work, or nothing if there is no timetable."""
    moment = datetime.fromtimestamp(wall_s)
    now = moment.weekday(), moment.time()
    names = {(DAYS.index(day), shift.start): shift.name for shift in shifts for day in shift.days}
    return names[max(names, key=lambda start: (start <= now, start))] if names else ""
