"""The pictures of reviewed defects, in a folder per class, as `flawline train` reads them."""

import io
import re
import sqlite3
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from flawline.errors import LineError
from flawline_models.core.classifier import GOOD, UNKNOWN

_NONE_YET = "No reviewed defect has a picture. Confirm, relabel or reject defects on the line's page first."


def write_crops(database: sqlite3.Connection, folder: Path, article: str | None = None) -> Counter[str]:
    """Gives the number in each class."""
    # In a folder that was exported before, a relabelled defect would stand in two classes.
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LineError(f"{folder}: this exists and is no empty folder. Choose another name, or delete it first.")
    counts: Counter[str] = Counter()
    for name, png in _labelled(database, article):
        (folder / name.parent).mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(png)
        counts[name.parent.name] += 1
    return counts


def zip_crops(database: sqlite3.Connection) -> bytes:
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, png in _labelled(database, None):
            archive.writestr(str(name), png)
    return file.getvalue()


def _labelled(database: sqlite3.Connection, article: str | None) -> Iterator[tuple[PurePosixPath, bytes]]:
    """A rejected defect is good material."""
    rows = database.execute(
        "SELECT id, roll_id, iif(verdict = 'rejected', :good, label) AS class, png "
        "FROM reviewed_defects JOIN pictures ON defect_id = id "
        "WHERE id IN (SELECT defect_id FROM reviews) "
        "AND (:article IS NULL OR article = :article) AND class != :unknown",
        {"article": article, "good": GOOD, "unknown": UNKNOWN},
    )
    row = None
    for row in rows:
        yield PurePosixPath(_folder_name(row["class"]), f"roll-{row['roll_id']}-defect-{row['id']}.png"), row["png"]
    if row is None:
        raise LineError(_NONE_YET if article is None else f"Article '{article}': {_NONE_YET}")


def _folder_name(label: str) -> str:
    """Percent-encodes what a file system would take as more than a name."""
    return re.sub(r'^\.|[%/\\:*?"<>|\x00-\x1f]', lambda found: f"%{ord(found[0]):02X}", label)
