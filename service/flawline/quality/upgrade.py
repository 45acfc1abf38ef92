"""Giving the rolls of format 1, which were stored without settings, those that are in force now."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from flawline.config import LineConfig
from flawline.errors import LineError
from flawline.quality.changes import add_changes, is_upgraded
from flawline.quality.roll_settings import format_1_settings
from flawline.quality.rolls import RollChange, reading, writing
from flawline.store.database import FILE_NAME, claim_data_dir, open_database

_WITHOUT_SETTINGS = "SELECT id, article FROM corrected_rolls WHERE settings = ''"


def store_missing_settings(config: LineConfig) -> None:
    """It never raises. Rolls that it cannot write follow the config until a later call can."""
    with suppress(LineError, OSError):
        with reading(config.line.data_dir) as database:
            if not is_upgraded(database) or not database.execute(_WITHOUT_SETTINGS).fetchone():
                return
        with writing(config.line.data_dir, "The upgrade") as database:
            rolls, wall_s = database.execute(_WITHOUT_SETTINGS).fetchall(), time.time()
            articles = {article for _, article in rolls}
            settings = {article: format_1_settings(config, article).model_dump_json() for article in articles}
            add_changes(
                database,
                [
                    RollChange(wall_s, roll_id, 0, "upgrade", "Flawline", "settings", article, "", settings[article])
                    for roll_id, article in rolls
                ],
            )


def upgrade_if_possible(config: LineConfig) -> None:
    """For commands that read rolls. It leaves an old database alone if that is read-only or a line holds it."""
    data_dir = config.line.data_dir
    with suppress(LineError, OSError, sqlite3.Error):
        if not (_is_writable(data_dir) and _is_writable(data_dir / FILE_NAME)):
            return
        with reading(data_dir) as database:
            is_old = not is_upgraded(database)
        if is_old:
            claim = claim_data_dir(data_dir)
            try:
                open_database(data_dir, create=True).close()
            finally:
                os.close(claim)
        store_missing_settings(config)


def _is_writable(path: Path) -> bool:
    """The mode counts too, since root may write to anything."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)
