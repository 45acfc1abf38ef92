"""The alarm process's way to the disk: the journal at once, and the database from a thread of its own."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

import msgspec

from flawline.config.tables import StorageSettings
from flawline.store.database import open_database
from flawline.store.journal import Journal, JournalEntry
from flawline.store.records import Defect, Record, Roll, State
from flawline.store.retention import make_room
from flawline_models.core.strips import Pixels
from flawline_models.images import encode_image, to_8_bit

FLUSH_S = 0.5
MAX_WAITING_RECORDS = 200_000
MAX_WAITING_PICTURES = 20
"""Per flush. In a flood the rest go without a picture."""

_Key = tuple[type, int]


class Store:
    """Opening it only reads, so that the line can start on a full disk."""

    def __init__(self, data_dir: Path, limits: StorageSettings) -> None:
        self._data_dir, self._limits = data_dir, limits
        self._database = open_database(data_dir, create=True)
        self._journal = Journal(data_dir)
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._waiting: dict[_Key, Record] = {}
        self._pictures: dict[int, Pixels] = {}
        self._lost: Counter[int] = Counter()
        self._losses: list[str] = []
        self._journal_error = self._database_error = ""
        self._room_checked_s = -float("inf")

        row = self._database.execute("SELECT sequence, json FROM state").fetchone()
        self._stored = self._sequence = row["sequence"] if row else 0
        self.state_at_start = msgspec.json.decode(row["json"], type=State) if row else State()
        for entry in self._journal.entries(after=self._stored):
            self._sequence, self.state_at_start = entry.sequence, entry.state
            self._hold(entry.records)
        self._state_json = msgspec.json.encode(self.state_at_start)
        self.recent_defects = self._recent_defects()
        """The unsettled defects and the newest ones, as they were when the last alarm process ended."""
        self._thread = threading.Thread(target=self._keep_flushing, name="store", daemon=True)
        self._thread.start()

    @property
    def error(self) -> str:
        return self._journal_error or self._database_error

    @property
    def is_behind(self) -> bool:
        """Whether a source that can wait should do so, or else pictures would be dropped."""
        return len(self._pictures) >= MAX_WAITING_PICTURES

    def take_losses(self) -> list[str]:
        """A sentence for each loss or damage that has come to light since the last call."""
        losses, self._losses = self._losses, []
        return losses

    def commit(self, state: State, records: list[Record], pictures: Mapping[int, Pixels]) -> None:
        """Journal the records with the state that they lead to. It never waits for the database, and never raises."""
        try:
            self._journal.append(JournalEntry(self._sequence + 1, state, records))
            self._journal_error = ""
        except OSError as error:
            self._journal_error = f"cannot write the journal in {self._data_dir}: {error.strerror}"
        with self._lock:
            self._sequence += 1
            self._state_json = msgspec.json.encode(state)
            self._hold(records)
            if len(self._pictures) < MAX_WAITING_PICTURES:
                self._pictures |= pictures

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._room_checked_s = -float("inf")
        self._flush()
        self._journal.close()
        if self._stored == self._sequence:
            self._journal.clear()
        self._database.close()

    def _hold(self, records: Iterable[Record]) -> None:
        for record in records:
            key = (type(record), record.id)
            if isinstance(record, Roll) or key in self._waiting or len(self._waiting) < MAX_WAITING_RECORDS:
                self._waiting[key] = record
            else:
                self._lost[record.roll_id] += 1

    def _recent_defects(self) -> list[Defect]:
        rows = self._database.execute(
            "SELECT * FROM defects WHERE state IN ('provisional', 'open') "
            "UNION SELECT * FROM (SELECT * FROM defects ORDER BY id DESC LIMIT 1000)"
        )
        defects = {row["id"]: msgspec.convert(dict(row), Defect) for row in rows}
        defects |= {record.id: record for record in self._waiting.values() if isinstance(record, Defect)}
        return sorted(defects.values(), key=lambda defect: defect.box)

    def _keep_flushing(self) -> None:
        while not self._closing.wait(FLUSH_S):
            self._flush()

    def _flush(self) -> None:
        try:
            if self._database_error or time.monotonic() - self._room_checked_s > 2:
                self._room_checked_s = time.monotonic()
                if reason := make_room(self._database, self._data_dir, self._limits):
                    self._database_error = f"cannot store in {self._data_dir}: {reason}"
                    return
            if self._stored < self._sequence:
                self._write()
                self._journal.drop(self._stored)
            self._database_error = ""
        except (sqlite3.Error, OSError) as error:
            self._database_error = f"cannot write the database in {self._data_dir}: {error}"

    def _write(self) -> None:
        with self._lock:
            records, pictures, self._pictures = dict(self._waiting), self._pictures, {}
            sequence, state, lost = self._sequence, self._state_json, self._lost.copy()
        encoded = [(defect, encode_image(to_8_bit(pixels), ".png")) for defect, pixels in pictures.items()]
        with self._database as database:
            for kind in {kind for kind, _ in records}:
                rows = [msgspec.structs.astuple(record) for record in records.values() if type(record) is kind]
                database.executemany(_upsert(kind), rows)
            database.executemany("REPLACE INTO pictures VALUES (?, ?)", encoded)
            database.executemany(
                "UPDATE rolls SET records_lost = records_lost + ? WHERE id = ?", [(n, roll) for roll, n in lost.items()]
            )
            database.execute("REPLACE INTO state VALUES (1, ?, ?)", (sequence, state.decode()))
        with self._lock:
            self._stored = sequence
            self._lost -= lost
            self._waiting = {key: record for key, record in self._waiting.items() if records.get(key) is not record}


@cache
def _upsert(kind: type[Record]) -> str:
    """It leaves alone the columns that others write, such as an operator's review."""
    columns = [f'"{name}"' for name in kind.__struct_fields__]
    return (
        f"INSERT INTO {kind.__struct_config__.tag} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in columns[1:])}"
    )
