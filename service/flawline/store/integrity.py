"""Reading the whole database in the background, to find damage in pages that the line itself never touches."""

import os
import sqlite3
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from flawline.store.columns import table_columns
from flawline.store.damage import DatabaseDamage, is_damage
from flawline.store.database import connect

MIN_PAUSE_S = 60.0
PAUSE_FACTOR = 500
"""A pause lasts this many times as long as the check before it."""
ZEROED_END = bytes(2048)
"""SQLite cannot tell that the last page of a long value is zeroed. No picture or outline ends like this."""


class IntegrityCheck:
    """It checks at once, and then again and again until it is stopped or has found damage."""

    def __init__(self, path: Path) -> None:
        self.damage: Exception | None = None
        self._path = path
        self._wanted, self._stopped = threading.Event(), False
        self._thread = threading.Thread(target=self._keep_checking, name="store-check", daemon=True)
        self._thread.start()

    def check_soon(self) -> None:
        self._wanted.set()

    def stop(self) -> None:
        """SQLite cannot interrupt a check, so a long one is left to end by itself."""
        self._stopped = True
        self._wanted.set()
        self._thread.join(0.5)

    def _keep_checking(self) -> None:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)
        while not self._stopped:
            started_s = time.monotonic()
            if damage := find_damage(self._path):
                self.damage = damage
                return
            self._wanted.wait(max(MIN_PAUSE_S, PAUSE_FACTOR * (time.monotonic() - started_s)))
            self._wanted.clear()


def find_damage(path: Path) -> Exception | None:
    """Reads the whole file. Any other error meets the writer too, which reports it."""
    try:
        _check(path)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        return error if is_damage(error) else None
    return None


def _check(path: Path) -> None:
    with closing(connect(path, "ro")) as database:
        if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise DatabaseDamage(verdict.splitlines()[-1])
        columns = table_columns().items()
        for table, column in [(table, each.name) for table, own in columns for each in own if each.type == "BLOB"]:
            zeroed = f'SELECT 1 FROM "{table}" WHERE substr("{column}", -{len(ZEROED_END)}) = ?'
            if database.execute(zeroed, (ZEROED_END,)).fetchone():
                raise DatabaseDamage(f"a page of {table} is zeroed")
