"""Pages of a roll's defects to look at, the last first. Rejected ones are among them, so that they can be restored."""

import sqlite3
from dataclasses import dataclass

from flawline.quality.roll_map import MapWindow

REVIEWS = {
    "all": "true",
    "new": "verdict = ''",
    "kept": "verdict NOT IN ('', 'rejected')",
    "rejected": "verdict = 'rejected'",
}


@dataclass(frozen=True)
class Gallery:
    defects: list[sqlite3.Row]
    has_more: bool


def read_gallery(
    database: sqlite3.Connection,
    roll_id: int,
    size: int,
    *,
    page: int = 1,
    window: MapWindow | None = None,
    label: str = "",
    review: str = "all",
) -> Gallery:
    within = "along_mm <= :to AND along_mm + length_mm >= :from" if window else "true"
    rows = database.execute(
        "SELECT * FROM reviewed_defects "
        f"WHERE roll_id = :roll AND {within} AND :label IN ('', label) AND {REVIEWS[review]} "
        "ORDER BY along_mm DESC, id DESC LIMIT :size + 1 OFFSET :size * (:page - 1)",
        {"roll": roll_id, "size": size, "page": page, "label": label}
        | ({"from": window.from_mm, "to": window.to_mm} if window else {}),
    ).fetchall()
    return Gallery(rows[:size], len(rows) > size)
