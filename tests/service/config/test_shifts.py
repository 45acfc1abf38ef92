import tomllib
from datetime import datetime

import jsonschema
import pytest

from flawline.config import LineConfig
from flawline.config.reading import parse_config, restart_keys
from flawline.config.shifts import shift_at
from flawline.errors import LineError
from tests.service.config.test_config import PATH, SMALLEST

TIMETABLE = """
[[shifts]]
name = "night"
start = "22:00"

[[shifts]]
name = "day"
start = "06:00"
days = ["mon", "tue", "wed", "thu", "fri"]

[[shifts]]
name = "weekend"
start = "08:00"
days = ["sat", "sun"]
"""


@pytest.mark.parametrize(
    ("moment", "name"),
    [
        ("2027-01-04 00:00", "night"),  # A Monday.
        ("2027-01-04 05:59:59", "night"),
        ("2027-01-04 06:00", "day"),
        ("2027-01-04 21:59:59", "day"),
        ("2027-01-04 23:59:59", "night"),
        ("2027-01-05 00:30", "night"),
        ("2027-01-09 07:00", "night"),
        ("2027-01-09 08:00", "weekend"),
    ],
)
def test_a_shift_lasts_until_the_next_starts_also_over_midnight_and_the_weeks_end(moment, name):
    shifts, wall_s = parse_config(SMALLEST + TIMETABLE, PATH).shifts, datetime.fromisoformat(moment).timestamp()
    assert (shift_at(shifts, wall_s), shift_at((), wall_s)) == (name, "")


def test_a_timetable_meets_the_schema_and_needs_no_restart():
    text = f"{SMALLEST}{TIMETABLE}[grading]\nmax_running = false"
    jsonschema.validate(tomllib.loads(text), LineConfig.model_json_schema())
    assert restart_keys(parse_config(SMALLEST, PATH), parse_config(text, PATH)) == []


@pytest.mark.parametrize("start", ['"6:00"', '"06:00:00"', "06:00:00"])
def test_a_start_is_read_as_people_write_it(start):
    written = SMALLEST + TIMETABLE.replace('"06:00"', start)
    assert parse_config(written, PATH) == parse_config(SMALLEST + TIMETABLE, PATH)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        *(('"06:00"', start, r'shifts\[1\].start.*"06:00"') for start in ("6", '"6 am"', '"24:00"', '"06:00Z"')),
        ('"06:00"', '"22:00"', "two start at 22:00 on mon"),
        ('"sat"', '"Saturday"', r"shifts\[2\].days.*'sat'"),
    ],
)
def test_a_mistake_in_the_timetable_is_explained(old, new, message):
    with pytest.raises(LineError, match=message):
        parse_config(SMALLEST + TIMETABLE.replace(old, new), PATH)
