"""Keeping the database within its room: the oldest pictures go first, then the oldest rolls."""

import shutil
import sqlite3
from pathlib import Path

from flawline.config.tables import StorageSettings
from flawline.store.schema import ROLL_TABLES

_PICTURES_AT_ONCE = 200
_ROUNDS = 20


def make_room(database: sqlite3.Connection, data_dir: Path, limits: StorageSettings) -> str:
    """Delete what the limits demand, a little at a time. Gives the reason if the database may not grow."""
    for _ in range(_ROUNDS):
        pages, spare, page_bytes = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
        too_large = (pages - spare) * page_bytes > limits.max_gb * 1e9
        disk_low = shutil.disk_usage(data_dir).free + spare * page_bytes < limits.min_free_gb * 1e9
        if not too_large and not disk_low:
            return ""
        with database:
            if _drop_pictures(database):
                continue
            # Something else may be filling the disk, and deleting the mill's history would not cure that.
            if not too_large:
                return "the disk is nearly full; free some space"
            if not _drop_roll(database):
                return "the present roll alone exceeds storage.max_gb; start a new roll or raise the limit"
    return ""


def _drop_pictures(database: sqlite3.Connection) -> bool:
    """Those that someone has reviewed are training material, and go last."""
    for which in ("defect_id NOT IN (SELECT defect_id FROM reviews)", "true"):
        oldest = f"SELECT defect_id FROM pictures WHERE {which} ORDER BY defect_id LIMIT {_PICTURES_AT_ONCE}"
        if database.execute(f"DELETE FROM pictures WHERE defect_id IN ({oldest})").rowcount:
            return True
    return False


def _drop_roll(database: sqlite3.Connection) -> bool:
    (oldest,) = database.execute("SELECT min(id) FROM rolls WHERE ended_at IS NOT NULL").fetchone()
    if oldest is None:
        return False
    for table in ROLL_TABLES:
        database.execute(f"DELETE FROM {table} WHERE roll_id = ?", (oldest,))
    database.execute("DELETE FROM rolls WHERE id = ?", (oldest,))
    return True
