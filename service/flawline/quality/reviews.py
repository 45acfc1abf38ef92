"""What people say of defects. Reviews are only ever added, so they are their own log; a defect's last one holds."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from flawline.errors import LineError
from flawline.quality.rolls import NotFound, writing
from flawline_models.core.classifier import GOOD, UNKNOWN

ReviewVerdict = Literal["confirmed", "relabelled", "rejected"]

MAX_LABEL = 40


def read_defect(database: sqlite3.Connection, defect_id: int) -> sqlite3.Row:
    row: sqlite3.Row | None = database.execute("SELECT * FROM reviewed_defects WHERE id = ?", (defect_id,)).fetchone()
    if row is None:
        raise NotFound(f"There is no defect {defect_id}. The line may have withdrawn it, or joined it to another.")
    return row


def labels_in_use(database: sqlite3.Connection, classes: Iterable[str]) -> list[str]:
    """The line's classes, then the others that recent defects and reviews have had."""
    rows = database.execute(
        "SELECT label FROM (SELECT label FROM defects ORDER BY id DESC LIMIT 2000) "
        "UNION SELECT label FROM (SELECT label FROM reviews ORDER BY id DESC LIMIT 2000)"
    )
    return [label for label in dict.fromkeys([*classes, *(row["label"] for row in rows)]) if label != UNKNOWN]


def add_review(
    data_dir: Path,
    defect_id: int,
    verdict: ReviewVerdict,
    label: str,
    reviewer: str,
    wall_s: float,
    classes: Iterable[str],
) -> None:
    """Only "relabelled" takes a label."""
    label = " ".join(label.split())
    if verdict == "relabelled" and not (0 < len(label) <= MAX_LABEL and label.isprintable()):
        raise LineError(f"A class has a name of 1 to {MAX_LABEL} letters. Type one, or choose one.")
    if verdict == "relabelled" and label.casefold() == GOOD:
        raise LineError(f"'{GOOD}' is no class of defect. Reject the defect instead.")
    with writing(data_dir, "The review") as database:
        defect = read_defect(database, defect_id)
        # Touch keyboards capitalise, and "Hole" must not become a class beside "hole".
        label = next((own for own in labels_in_use(database, classes) if own.casefold() == label.casefold()), label)
        label = label if verdict == "relabelled" else defect["label"]
        database.execute(
            "INSERT INTO reviews (at, roll_id, defect_id, verdict, label, reviewer) VALUES (?, ?, ?, ?, ?, ?)",
            (wall_s, defect["roll_id"], defect_id, verdict, label, reviewer),
        )


def read_reviews(database: sqlite3.Connection, roll_id: int, newest: int = -1) -> list[sqlite3.Row]:
    """In order; all of them by default."""
    return database.execute(
        "SELECT at, defect_id, along_mm, verdict, defects.label AS found_label, reviews.label, reviewer FROM reviews "
        "JOIN defects ON defects.id = defect_id WHERE reviews.roll_id = ? ORDER BY reviews.id DESC LIMIT ?",
        (roll_id, newest),
    ).fetchall()[::-1]
