"""Keeping the database within its room: old pictures go first, then the oldest rolls."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from flawline.config.tables import StorageSettings
from flawline.store.database import used_and_spare_bytes
from flawline.store.recovery_lock import deleting
from flawline.store.schema import ROLL_TABLES

RECENT_PICTURES_SHARE = 0.5
"""The reviewed and the newest pictures may take this much of `max_gb`, and old rolls go to make room for them."""
_PICTURES_AT_ONCE = 200
_ROUNDS = 100
_REVIEWED = "defect_id IN (SELECT defect_id FROM reviews)"
_DELETION_ORDER = (f"NOT {_REVIEWED}", _REVIEWED)
"""Pictures that someone has reviewed are training material, and go last."""
_ALL_PICTURES = dict.fromkeys(_DELETION_ORDER, 2**63 - 1)
_DISK_FULL = "the disk is nearly full; free some space"


class Retention:
    def __init__(self, data_dir: Path, limits: StorageSettings) -> None:
        self._data_dir, self._limits = data_dir, limits
        self._old_pictures: dict[str, int] = {}
        self._measure_after_s = 0.0

    def make_room(self, database: sqlite3.Connection) -> str:
        """Delete what the limits demand, a little at a time. Gives the reason if the database may not grow."""
        too_large, disk_low = self._passed_limits(database)
        if not too_large and not disk_low:
            return ""
        with deleting(self._data_dir) as may_delete:
            if may_delete:
                return self._delete(database)
        return _DISK_FULL if disk_low else ""

    def _passed_limits(self, database: sqlite3.Connection) -> tuple[bool, bool]:
        """Whether the database is too large, and whether the disk is low."""
        used_bytes, spare_bytes = used_and_spare_bytes(database)
        free_bytes = shutil.disk_usage(self._data_dir).free + spare_bytes
        return used_bytes > self._limits.max_gb * 1e9, free_bytes < self._limits.min_free_gb * 1e9

    def _delete(self, database: sqlite3.Connection) -> str:
        for _ in range(_ROUNDS):
            too_large, disk_low = self._passed_limits(database)
            if not too_large and not disk_low:
                return ""
            if too_large and (self._drop_old_pictures(database) or _drop_roll(database)):
                continue
            # Something else may be filling the disk, and deleting the mill's history would not cure that.
            if _drop_pictures(database, _ALL_PICTURES):
                continue
            if too_large:
                return "the present roll alone exceeds storage.max_gb; start a new roll or raise the limit"
            return _DISK_FULL
        return ""

    def _drop_old_pictures(self, database: sqlite3.Connection) -> bool:
        if _drop_pictures(database, self._old_pictures):
            return True
        # Measuring gigabytes of pictures takes seconds, so it gets at most a hundredth of the time.
        if (started_s := time.monotonic()) >= self._measure_after_s:
            self._old_pictures = _old_pictures(database, self._limits.max_gb * 1e9 * RECENT_PICTURES_SHARE)
            self._measure_after_s = started_s + 100 * (time.monotonic() - started_s)
        return _drop_pictures(database, self._old_pictures)


def _old_pictures(database: sqlite3.Connection, budget_bytes: float) -> dict[str, int]:
    """For each condition in `_DELETION_ORDER`, the defect id up to which its pictures do not fit the budget."""
    old: dict[str, int] = {}
    for which in reversed(_DELETION_ORDER):
        newest_first = f"SELECT defect_id, length(png) FROM pictures WHERE {which} ORDER BY defect_id DESC"
        with closing(database.execute(newest_first)) as pictures:
            for defect_id, size in pictures:
                if (budget_bytes := budget_bytes - size) < 0:
                    old[which] = defect_id
                    break
    return old


def _drop_pictures(database: sqlite3.Connection, up_to: dict[str, int]) -> bool:
    for which in filter(up_to.__contains__, _DELETION_ORDER):
        oldest = f"SELECT defect_id FROM pictures WHERE defect_id <= ? AND {which} ORDER BY 1 LIMIT {_PICTURES_AT_ONCE}"
        with database:
            if database.execute(f"DELETE FROM pictures WHERE defect_id IN ({oldest})", (up_to[which],)).rowcount:
                return True
    return False


def _drop_roll(database: sqlite3.Connection) -> bool:
    (oldest,) = database.execute("SELECT min(id) FROM rolls WHERE ended_at IS NOT NULL").fetchone()
    if oldest is None:
        return False
    with database:
        database.execute(
            "DELETE FROM pictures WHERE defect_id IN (SELECT id FROM defects WHERE roll_id = ?)", (oldest,)
        )
        for table in ROLL_TABLES:
            database.execute(f"DELETE FROM {table} WHERE roll_id = ?", (oldest,))
        database.execute("DELETE FROM rolls WHERE id = ?", (oldest,))
        # A recovery can bring back a picture whose defect is lost.
        database.execute("DELETE FROM pictures WHERE defect_id < (SELECT min(id) FROM defects)")
    return True
