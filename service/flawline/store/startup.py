"""Taking up what the last alarm process left, and finding out what of it is lost."""

import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from flawline.errors import LineError
from flawline.store import losses
from flawline.store.damage import is_damage
from flawline.store.database import cannot_open
from flawline.store.high_water import FoundHighWater, boot_id
from flawline.store.integrity import find_damage
from flawline.store.journal import Journal
from flawline.store.live_database import LiveDatabase
from flawline.store.records import Defect, Record, Roll, State
from flawline.store.rows import ID_COLUMNS, has_state, highest_ids, stored_ids
from flawline.store.salvage import SalvagedFile
from flawline.store.saved_state import decode_state
from flawline.store.set_aside import carry_over, newest_note
from flawline.store.waiting import WaitingRecords

SKIPPED_IDS = 10_000
"""Left out where the last ids are not known. A flood uses as many in 20 s, and the journal is synced far sooner."""
SKIPPED_ROLL_IDS = 10


class Startup:
    """Its attributes are what it found. Raises LineError if the database cannot be used and is not damaged."""

    def __init__(self, database: LiveDatabase, journal: Journal, high_water: FoundHighWater) -> None:
        self.state = State()
        self.stored = self.sequence = 0
        self.waiting = WaitingRecords()
        self.losses = list(high_water.mark.losses) if high_water.mark else []
        self._journal, self._high_water = journal, high_water
        self._ids = high_water.mark.last_ids if high_water.mark else {}
        self._defects: dict[int, Defect] = {}
        self._last_missing = 0
        self._ids_are_known = True

        damaged_file, damage = self._read_or_set_aside(database)
        self._replay_journal()
        self._compare_with_mark()
        self._ids = highest_ids(self._ids, self.state.last_ids)
        self._allow_for_unknown_loss()
        if self._last_missing:
            self.losses.append(losses.records_missing(self.waiting.lost))
        elif high_water.mark and high_water.mark.stored > self.stored and not damaged_file:
            self.losses.append(losses.DATABASE_WENT_BACK)
        if damaged_file:
            # Last, because `flawline status` shows only the newest, and this one names the remedy.
            reached = max(self.stored, self._last_missing)
            self.losses.append(carry_over(damaged_file, damage, reached, self.waiting, self.state))
            self.stored = 0
        self._take_ids()
        self.losses = list(dict.fromkeys(self.losses))

    @property
    def recent_defects(self) -> list[Defect]:
        journaled = {record.id: record for record in self.waiting.records.values() if isinstance(record, Defect)}
        return sorted((self._defects | journaled).values(), key=lambda defect: defect.box)

    def _read_or_set_aside(self, database: LiveDatabase) -> tuple[Path | None, str]:
        """Gives the file's new name and its damage, if it has any."""
        try:
            self._read_database(database.connection())
        except (sqlite3.Error, msgspec.DecodeError, UnicodeDecodeError) as error:
            # Damage can make a migration fail with any error, such as that of a full disk.
            if not (damage := error if is_damage(error) else find_damage(database.path)):
                database.close()
                raise cannot_open(database.path, error) from error
            try:
                file = database.set_aside()
            except OSError as refusal:
                raise cannot_open(database.path, refusal) from error
            self._find_state_elsewhere(file)
            return file, str(damage)
        return (None, "") if has_state(database.connection()) else self._resume_set_aside(database.path.parent)

    def _read_database(self, database: sqlite3.Connection) -> None:
        for sequence, text in database.execute("SELECT sequence, CAST(json AS BLOB) FROM state").fetchall():
            self.state, invalid_keys = decode_state(text)
            self.stored = self.sequence = sequence
            if invalid_keys:
                self._note_invalid_state(database, invalid_keys)
        self._ids = highest_ids(self._ids, stored_ids(database))
        rows = database.execute(
            "SELECT * FROM defects WHERE state IN ('provisional', 'open') "
            "UNION SELECT * FROM (SELECT * FROM defects ORDER BY id DESC LIMIT 1000)"
        ).fetchall()
        self._defects = {row["id"]: msgspec.convert(dict(row), Defect) for row in rows}

    def _note_invalid_state(self, database: sqlite3.Connection, keys: list[str]) -> None:
        self.losses.append(losses.state_invalid(keys))
        for row in database.execute("SELECT * FROM rolls WHERE ended_at IS NULL").fetchall():
            self.waiting.lost[row["id"]] += 1
            if not self.state.rolls:
                self._hold([replace(msgspec.convert(dict(row), Roll), ended_at=time.time())])

    def _resume_set_aside(self, data_dir: Path) -> tuple[Path | None, str]:
        """The last process may have set a file aside, and ended before it could write to the new database."""
        mark = self._high_water.mark
        file, note = newest_note(data_dir)
        if not file or not note or (mark and mark.stored > note.sequence):
            return None, ""
        self._find_state_elsewhere(file, note.sequence)
        self.waiting.lost.update(note.lost)
        return file, note.damage

    def _find_state_elsewhere(self, file: Path, reached: int = 0) -> None:
        """Take with it all that the journal has without a gap. `reached` is a sequence that the file is to hold."""
        journaled = {entry.sequence for entry in self._journal.entries(after=0)}
        if (mark := self._high_water.mark) and self._high_water.state:
            self.stored, self.state = max(mark.stored, reached), self._high_water.state
        else:
            self.stored = max(self.stored, reached, min(journaled, default=1) - 1)
            self._salvage_state(file)
        self.sequence = self.stored
        while self.sequence in journaled:
            self.sequence -= 1

    def _salvage_state(self, file: Path) -> None:
        with suppress(LineError, OSError), closing(SalvagedFile(file)) as salvaged:
            self._ids = highest_ids(self._ids, salvaged.last_ids())
            sequence, state = salvaged.state()
            self.stored, self.state = max(self.stored, sequence or 0), state or self.state
        self._ids_are_known = bool(self.state.last_ids) or not self._journal.is_empty

    def _replay_journal(self) -> None:
        for entry in self._journal.entries(after=self.sequence):
            if entry.sequence > self.sequence + 1:
                self._note_missing(entry.sequence - 1, entry.state)
            if entry.sequence > self.sequence:
                self.sequence, self.state = entry.sequence, entry.state
                self._hold(entry.records)

    def _compare_with_mark(self) -> None:
        if (mark := self._high_water.mark) and mark.sequence > self.sequence:
            state = self._high_water.state or self.state
            self._note_missing(mark.sequence, state)
            self.sequence, self.state = mark.sequence, state

    def _allow_for_unknown_loss(self) -> None:
        """The mark may be behind too, or gone. Nothing then tells how far the line had got."""
        mark = self._high_water.mark
        if mark and mark.boot in ("", boot_id()):
            return
        is_unreadable = self._high_water.exists and not mark
        is_missing = self._journal.ends_in_zeros or (is_unreadable and not self._journal.is_empty)
        if is_missing and not self._last_missing:
            self._note_missing(self.sequence + 1, self.state)
        if mark or is_unreadable:
            self.losses.append(losses.POWER_CUT if mark else losses.HIGH_WATER_UNREADABLE)
        if mark or is_unreadable or is_missing:
            self._ids_are_known = False

    def _take_ids(self) -> None:
        """Box numbers are left out only behind an empty queue, or the PLC would count them as overflows."""
        ids, taken = dict(self._ids), self.state.boxes_taken
        is_queue_empty = not self.state.last_ids or taken >= ids.get("box", 0)
        if not self._ids_are_known:
            for kind in {*ID_COLUMNS, *ids} - (set() if is_queue_empty else {"box"}):
                ids[kind] = ids.get(kind, 0) + (SKIPPED_ROLL_IDS if kind == "roll" else SKIPPED_IDS)
        self.state = replace(self.state, last_ids=ids, boxes_taken=ids.get("box", 0) if is_queue_empty else taken)

    def _note_missing(self, sequence: int, after: State) -> None:
        """The commits up to this sequence are lost. They led from the present state to the state `after`."""
        self._last_missing, before = sequence, self.state
        all_ended = bool(before.rolls) and before.rolls[-1].ended_at is not None
        finished = {roll.id for roll in before.rolls} if all_ended else set()
        rolls = {roll.id: roll for roll in (*before.rolls, *after.rolls) if roll.id not in finished}
        new_ids = sum(
            max(0, last - before.last_ids.get(kind, 0)) for kind, last in after.last_ids.items() if kind != "box"
        )
        for roll in rolls.values():
            has_ended_unrecorded = roll.ended_at is None and roll.id < max(rolls)
            self._hold([replace(roll, ended_at=time.time()) if has_ended_unrecorded else roll])
            self.waiting.lost[roll.id] += max(1, new_ids)
        # A roll that began and ended in the lost commits is in neither state.
        if rolls and (first_new := before.last_ids.get("roll", 0) + 1) < min(rolls):
            self.waiting.lost[first_new] += 1

    def _hold(self, records: list[Record]) -> None:
        if self.waiting.add(records):
            self.losses.append(losses.OVERFLOW)
