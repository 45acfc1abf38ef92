"""Keeping the database within its room: old pictures go first, then the oldest rolls."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from flawline.config.tables import StorageSettings
from flawline.store.schema import ROLL_TABLES

RECENT_PICTURES_SHARE = 0.5
"""The newest pictures may take this much of `max_gb`, and old rolls go to make room for them."""
_PICTURES_AT_ONCE = 200
_ROUNDS = 100
_ALL = 2**63 - 1


class Retention:
    def __init__(self, data_dir: Path, limits: StorageSettings) -> None:
        self._data_dir, self._limits = data_dir, limits
        self._newest_old_picture = -1
        self._measure_after_s = 0.0

    def make_room(self, database: sqlite3.Connection) -> str:
        """Delete what the limits demand, a little at a time. Gives the reason if the database may not grow."""
        for _ in range(_ROUNDS):
            pages, spare, page_bytes = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            too_large = (pages - spare) * page_bytes > self._limits.max_gb * 1e9
            disk_low = shutil.disk_usage(self._data_dir).free + spare * page_bytes < self._limits.min_free_gb * 1e9
            if not too_large and not disk_low:
                return ""
            if too_large and (self._drop_old_pictures(database) or _drop_roll(database)):
                continue
            # Something else may be filling the disk, and deleting the mill's history would not cure that.
            if _drop_pictures(database, _ALL):
                continue
            if too_large:
                return "the present roll alone exceeds storage.max_gb; start a new roll or raise the limit"
            return "the disk is nearly full; free some space"
        return ""

    def _drop_old_pictures(self, database: sqlite3.Connection) -> bool:
        if _drop_pictures(database, self._newest_old_picture, reviewed_too=False):
            return True
        # Measuring gigabytes of pictures takes seconds, so it gets at most a hundredth of the time.
        if (started_s := time.monotonic()) >= self._measure_after_s:
            self._newest_old_picture = _newest_old_picture(database, self._limits.max_gb * 1e9 * RECENT_PICTURES_SHARE)
            self._measure_after_s = started_s + 100 * (time.monotonic() - started_s)
        return _drop_pictures(database, self._newest_old_picture)


def _newest_old_picture(database: sqlite3.Connection, recent_bytes: float) -> int:
    """Its defect's id, or -1 if all pictures are recent."""
    with closing(database.execute("SELECT defect_id, length(png) FROM pictures ORDER BY defect_id DESC")) as pictures:
        for defect_id, size in pictures:
            if (recent_bytes := recent_bytes - size) < 0:
                return int(defect_id)
    return -1


def _drop_pictures(database: sqlite3.Connection, up_to: int, *, reviewed_too: bool = True) -> bool:
    """Those that someone has reviewed are training material, and go last."""
    unreviewed = "defect_id NOT IN (SELECT defect_id FROM reviews)"
    for which in (unreviewed, "true") if reviewed_too else (unreviewed,):
        oldest = f"SELECT defect_id FROM pictures WHERE defect_id <= ? AND {which} ORDER BY 1 LIMIT {_PICTURES_AT_ONCE}"
        with database:
            if database.execute(f"DELETE FROM pictures WHERE defect_id IN ({oldest})", (up_to,)).rowcount:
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
    return True
