"""What people change of a roll: its details, its settings and the lengths of its gaps. Changes are only ever added."""

import sqlite3
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec

from flawline.config import LineConfig
from flawline.errors import LineError
from flawline.quality.roll_settings import present_settings, settings_of
from flawline.quality.rolls import (
    ChangeKind,
    NotFound,
    RollChange,
    read_changes,
    read_corrected,
    read_stretches,
    writing,
)
from flawline.quality.uncounted import UncountedGap, find_uncounted_gaps
from flawline.store.records import Roll
from flawline.store.schema import MIGRATIONS

MAX_TEXT = 200
MAX_PASSED_MM = 100e6

_Value = tuple[str, str, str, str]
"""The `key`, `recorded`, `old` and `new` of a RollChange."""


def clean_text(key: str, text: str) -> str:
    """What a person typed, on one line."""
    text = " ".join(text.split())
    if len(text) > MAX_TEXT:
        raise LineError(f"{key}: this has {len(text)} characters. Shorten it to {MAX_TEXT}.")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in text):
        raise LineError(f"{key}: this holds a character that cannot be printed. Type it again.")
    return text


def author_of(name: str, source: str) -> str:
    """Anyone can type any name, so the log keeps where the change came from too."""
    return f"{name} ({source})" if (name := clean_text("by", name)) else source


def correct_roll(config: LineConfig, roll_id: int, details: Mapping[str, str], author: str, wall_s: float) -> bool:
    """False if the roll has these details already. The keys are among DETAILS."""
    with _changing(config.line.data_dir, roll_id) as (database, roll, recorded):
        # An article's name is a key of the config, and must stay exactly as it is there.
        typed = {key: text for key, text in details.items() if text != getattr(roll, key)}
        new = {key: text if key == "article" else clean_text(key, text) for key, text in typed.items()}
        if new.get("name") == "":
            raise LineError("name: a roll needs one. Type a name or a number.")
        values = [(key, recorded[key], old, text) for key, text in new.items() if text != (old := getattr(roll, key))]
        if "article" in new:
            settings = present_settings(config, new["article"]).model_dump_json()
            # The line keeps the settings of its own article up to date until the roll ends.
            is_the_lines = roll.ended_at is None and new["article"] == recorded["article"]
            old = settings_of(roll, read_changes(database, roll_id), config).model_dump_json()
            values.append(("settings", recorded["article"], old, "" if is_the_lines else settings))
        _add_act(database, roll_id, "correction", values, author, wall_s)
    return bool(values)


def regrade_roll(config: LineConfig, roll_id: int, author: str, wall_s: float) -> None:
    """Give an ended roll the settings that its article has now."""
    with _changing(config.line.data_dir, roll_id) as (database, roll, recorded):
        if roll.ended_at is None:
            raise LineError(f"Roll {roll.name} is still running, so it follows the config. Regrade it after it ends.")
        old, new = settings_of(roll, [], config), present_settings(config, roll.article)
        value = "settings", recorded["article"], old.model_dump_json(), new.model_dump_json()
        _add_act(database, roll_id, "regrade", [value], author, wall_s)


def state_gap_length(
    data_dir: Path, roll_id: int, gap_id: int | None, passed_mm: float, author: str, wall_s: float
) -> None:
    """The gap may be left out if there is no choice."""
    if not 0 <= passed_mm <= MAX_PASSED_MM:
        raise LineError(f"The length that passed must lie between 0 and {MAX_PASSED_MM / 1e6:g} km. Check the number.")
    with _changing(data_dir, roll_id) as (database, roll, _):
        stretches = read_stretches(database, roll_id)
        gap = _choose_gap(find_uncounted_gaps(stretches, read_changes(database, roll_id)), gap_id, roll.name)
        if roll.ended_at is None and not any(each.lines and each.id > gap.stretch_ids[-1] for each in stretches):
            raise LineError(
                f"Gap {gap.id} has not ended, so more cloth may yet pass in it. "
                "State its length once the line has seen cloth again, or after the roll has ended."
            )
        old = "" if gap.passed_mm is None else str(gap.passed_mm)
        _add_act(
            database, roll_id, "gap", [("passed_mm", str(gap.id), old, str(abs(round(passed_mm, 1))))], author, wall_s
        )


def is_upgraded(database: sqlite3.Connection) -> bool:
    """Otherwise its table of changes is a stand-in, which keeps nothing."""
    return bool(database.execute("PRAGMA user_version").fetchone()[0] == len(MIGRATIONS))


def add_changes(database: sqlite3.Connection, changes: Iterable[RollChange]) -> None:
    columns = RollChange.__struct_fields__
    database.executemany(
        f"INSERT INTO roll_changes ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})",
        map(msgspec.structs.astuple, changes),
    )


@contextmanager
def _changing(data_dir: Path, roll_id: int) -> Iterator[tuple[sqlite3.Connection, Roll, sqlite3.Row]]:
    """With the roll as corrected, and as the line recorded it."""
    with writing(data_dir, "The change") as database:
        if not is_upgraded(database):
            raise LineError(
                f"The database in {data_dir} has an older format, which cannot keep changes. "
                "Make it writable, and stop any older Flawline that runs on it."
            )
        roll = msgspec.convert(dict(read_corrected(database, roll_id)), Roll)
        yield database, roll, database.execute("SELECT * FROM rolls WHERE id = ?", (roll_id,)).fetchone()


def _add_act(
    database: sqlite3.Connection, roll_id: int, kind: ChangeKind, values: Iterable[_Value], author: str, wall_s: float
) -> None:
    number = 1 + max((change.number for change in read_changes(database, roll_id)), default=0)
    add_changes(database, [RollChange(wall_s, roll_id, number, kind, author, *value) for value in values])


def _choose_gap(gaps: list[UncountedGap], gap_id: int | None, roll_name: str) -> UncountedGap:
    if not gaps:
        raise NotFound(f"Roll {roll_name} has no gap of unknown length. Check the roll's name.")
    if gap_id is None:
        fitting = [gap for gap in gaps if gap.passed_mm is None] or gaps
    else:
        fitting = [gap for gap in gaps if gap.id == gap_id]
    if not fitting:
        raise NotFound(f"Roll {roll_name} has no gap {gap_id}. Choose one of these: {_ids(gaps)}.")
    if len(fitting) > 1:
        raise LineError(
            f"Roll {roll_name} has {len(fitting)} gaps of unknown length. Name one with --gap: {_ids(fitting)}."
        )
    return fitting[0]


def _ids(gaps: Iterable[UncountedGap]) -> str:
    return ", ".join(str(gap.id) for gap in gaps)
