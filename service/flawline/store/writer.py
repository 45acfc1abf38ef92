"""The alarm process's way to the disk: the journal at once, and the syncs and the database from threads of its own."""

import sqlite3
import threading
import time
from collections.abc import Mapping
from pathlib import Path

import msgspec

from flawline.config.tables import StorageSettings
from flawline.errors import explain
from flawline.store import losses
from flawline.store.damage import is_damage
from flawline.store.high_water import HighWater, HighWaterFile, boot_id
from flawline.store.journal import Journal, JournalEntry
from flawline.store.live_database import LiveDatabase
from flawline.store.records import Record, State
from flawline.store.retention import Retention
from flawline.store.rows import add_lost, write_records
from flawline.store.saved_state import decode_state
from flawline.store.set_aside import carry_over
from flawline.store.startup import Startup
from flawline_models.core.strips import Pixels
from flawline_models.images import encode_image, to_8_bit

SYNC_S = 0.1
FLUSH_S = 0.5
ROOM_CHECK_S = 2.0
BEHIND_PICTURES = 50
"""With this many waiting, the database is written at once, and a source that can wait should do so."""
MAX_WAITING_PICTURES = 1000
"""Beyond these, defects go without a picture."""


class Store:
    """Opening it needs no free space, so that the line can start on a full disk."""

    def __init__(self, data_dir: Path, limits: StorageSettings) -> None:
        self._data_dir, self._retention = data_dir, Retention(data_dir, limits)
        self._database, self._journal = LiveDatabase(data_dir), Journal(data_dir)
        self._high_water = HighWaterFile(data_dir)
        self._lock, self._closing, self._flush_wanted = threading.Lock(), threading.Event(), threading.Event()
        self._pictures: dict[int, Pixels] = {}
        self._journal_error = self._mark_error = self._sync_error = self._database_error = ""
        self._room_checked_s = -float("inf")

        found = Startup(self._database, self._journal, self._high_water.read())
        self.state_at_start = found.state
        self.recent_defects = found.recent_defects
        """The unsettled defects and the newest ones, as they were when the last alarm process ended."""
        self._stored, self._sequence = found.stored, found.sequence
        self._waiting, self._losses = found.waiting, found.losses
        self._state_json, self._last_ids = msgspec.json.encode(found.state), dict(found.state.last_ids)
        # The disk must know that a line runs before the first id is used, or a power cut would pass for a clean stop.
        self._write_mark(boot_id())
        self._sync()
        if self._losses:
            self._flush_wanted.set()
        self._threads = [
            threading.Thread(target=self._keep_flushing, name="store", daemon=True),
            threading.Thread(target=self._keep_syncing, name="store-sync", daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    @property
    def error(self) -> str:
        return self._journal_error or self._database_error or self._mark_error or self._sync_error

    @property
    def is_behind(self) -> bool:
        """Whether a source that can wait should do so, or else pictures would be dropped."""
        return len(self._pictures) >= BEHIND_PICTURES and not self.error

    def take_losses(self) -> list[str]:
        """A sentence for each loss or damage that has come to light since the last call."""
        with self._lock:
            taken, self._losses = self._losses, []
        return taken

    def commit(self, state: State, records: list[Record], pictures: Mapping[int, Pixels]) -> None:
        """Journal the records with the state that they lead to. It never waits for the disk, and never raises."""
        try:
            self._journal.append(JournalEntry(self._sequence + 1, state, records))
            self._journal_error = ""
        except OSError as error:
            self._journal_error = f"cannot write the journal in {self._data_dir}: {error.strerror}"
        with self._lock:
            self._sequence += 1
            self._state_json, self._last_ids = msgspec.json.encode(state), dict(state.last_ids)
            self._write_mark(boot_id())
            if self._waiting.add(records):
                self._losses.append(losses.OVERFLOW)
            if len(self._pictures) < MAX_WAITING_PICTURES:
                self._pictures |= pictures
        if self.is_behind:
            self._flush_wanted.set()

    def close(self) -> None:
        self._closing.set()
        self._flush_wanted.set()
        for thread in self._threads:
            thread.join()
        self._room_checked_s = -float("inf")
        self._flush()
        self._sync()
        if not self._sync_error:
            self._write_mark(boot="")
            self._sync()
        self._high_water.close()
        self._journal.close()
        if self._stored == self._sequence and not self._waiting:
            self._journal.clear()
        self._database.close()
        self._database.release_folder()

    def _write_mark(self, boot: str) -> None:
        try:
            mark = HighWater(self._sequence, self._stored, self._last_ids, boot, self._losses)
            self._high_water.write(mark, self._state_json)
            self._mark_error = ""
        except OSError as error:
            self._mark_error = f"cannot write the high-water file in {self._data_dir}: {error.strerror}"

    def _keep_syncing(self) -> None:
        """Apart from the flushes, since a locked or slow database must not delay it."""
        while not self._closing.wait(SYNC_S):
            self._sync()

    def _sync(self) -> None:
        try:
            self._journal.sync()
            self._high_water.sync()
            self._sync_error = ""
        except OSError as error:
            self._sync_error = f"cannot sync the journal in {self._data_dir}: {error.strerror}; check the disk"

    def _keep_flushing(self) -> None:
        while True:
            self._flush_wanted.wait(FLUSH_S)
            self._flush_wanted.clear()
            if self._closing.is_set():
                return
            self._flush()

    def _flush(self) -> None:
        try:
            try:
                self._database_error = self._store_waiting()
            except Exception as error:
                if not is_damage(error):
                    raise
                self._set_aside(error)
                self._database_error = self._store_waiting()
        except Exception as error:  # Whatever it is, this thread must live on to try again, and the line must hear.
            self._database_error = f"cannot write the database in {self._data_dir}: {explain(error)}"

    def _store_waiting(self) -> str:
        """Gives the reason if there is no room."""
        if self._database.has_moved:
            self._restore_file()
        self._database.raise_damage()
        if self._mark_error:
            with self._lock:
                self._write_mark(boot_id())
        database = self._database.connection()
        try:
            if self._database_error or time.monotonic() - self._room_checked_s > ROOM_CHECK_S:
                self._room_checked_s = time.monotonic()
                if reason := self._retention.make_room(database):
                    return f"cannot store in {self._data_dir}: {reason}"
            if self._stored < self._sequence or self._waiting:
                self._write(database)
                self._journal.drop(self._stored)
            return ""
        finally:
            self._database.note_written()

    def _restore_file(self) -> None:
        self._database_error = self._database_error or f"{self._database.path} was deleted or replaced; saving it anew"
        foreign = self._database.restore_file()
        with self._lock:
            self._losses.append(losses.database_restored(self._database.path, foreign))
            self._write_mark(boot_id())

    def _set_aside(self, damage: Exception) -> None:
        file = self._database.set_aside()
        with self._lock:
            state, _ = decode_state(self._state_json)
            self._losses.append(carry_over(file, str(damage), self._stored, self._waiting, state))
            self._write_mark(boot_id())

    def _write(self, database: sqlite3.Connection) -> None:
        with self._lock:
            waiting, sequence, state = self._waiting.copy(), self._sequence, self._state_json
            pictures, self._pictures = self._pictures, {}
        try:
            encoded = [(defect, encode_image(to_8_bit(pixels), ".png")) for defect, pixels in pictures.items()]
            with database:
                write_records(database, waiting.records.values())
                database.executemany("REPLACE INTO pictures VALUES (?, ?)", encoded)
                add_lost(database, waiting.lost)
                database.execute("REPLACE INTO state VALUES (1, ?, ?)", (sequence, state.decode()))
        except sqlite3.Error:
            with self._lock:
                self._pictures = pictures | self._pictures
            raise
        self._database.note_written(sequence)
        with self._lock:
            self._stored = sequence
            self._waiting.remove(waiting)
            self._write_mark(boot_id())
