"""The rolls that the page and the metrics last asked for, kept up to date by reading only what has changed."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flawline.config import LineConfig
from flawline.config.last_good import running_config
from flawline.errors import LineError
from flawline.quality.assessment import Assessment
from flawline.quality.rolls import NotFound, find_roll, read_roll, reading

MAX_ROLLS = 30
MAX_DEFECTS = 200_000
"""In all kept rolls but the two that were last asked for."""


class RollCache:
    def __init__(self, config: LineConfig, config_path: Path) -> None:
        self.data_dir = config.line.data_dir
        self._config, self._path = config, config_path
        self._stamp: tuple[int, ...] = ()
        self._kept: dict[int, Assessment] = {}
        self._lock = threading.Lock()

    @property
    def config(self) -> LineConfig:
        """As last saved, since grading, rollers and articles change without a restart."""
        with suppress(OSError, LineError):
            status = self._path.stat()
            if (stamp := (status.st_ino, status.st_size, status.st_ctime_ns)) != self._stamp:
                self._stamp = stamp
                self._config = running_config(self._path)
        return self._config

    @contextmanager
    def open(self, roll_id: int | None) -> Iterator[tuple[sqlite3.Connection, Assessment]]:
        """The roll, or else the newest, with the database as it was at that moment. Raises LineError."""
        with reading(self.data_dir) as database:
            # The first query fixes the moment. Under the lock, it cannot lie before that of the kept reading.
            with self._lock:
                roll_id = find_roll(database, None) if roll_id is None else roll_id
                roll, config = self._kept.pop(roll_id, None), self.config
                stored = read_roll(database, roll_id, roll.stored if roll else None)
                if roll is None or stored is not roll.stored or config is not roll.config:
                    roll = Assessment(stored, config)
                self._kept[roll_id] = roll
                while len(older := list(self._kept.values())[:-2]) > MAX_ROLLS or (
                    sum(len(kept.defects) for kept in older) > MAX_DEFECTS
                ):
                    del self._kept[older[0].roll.id]
            yield database, roll

    def each(self, roll_ids: Iterable[int]) -> Iterator[Assessment]:
        """Those that are still stored."""
        for roll_id in roll_ids:
            with suppress(NotFound), self.open(roll_id) as (_, roll):
                yield roll

    def present(self) -> Assessment | None:
        """The newest roll, if one can be read."""
        with suppress(LineError), self.open(None) as (_, roll):
            return roll
        return None
