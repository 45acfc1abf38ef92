"""A roll's report: printable HTML for people, and CSV and JSON for programs."""

import base64
import csv
import io
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

import msgspec
import numpy as np

from flawline.quality.assessment import Assessment
from flawline.quality.blind_areas import remedy_for
from flawline.quality.points import Defects, defect_points, is_running, scores_in_each
from flawline.quality.positions import ROUNDING_MM
from flawline.quality.reviews import read_reviews
from flawline.quality.roll_map import draw_map
from flawline.quality.rolls import read_events, read_picture
from flawline.quality.templating import local_time, templates
from flawline.remedies import WHOLE_WIDTH

JSON_VERSION = 1
MAX_ROWS = 1000
"""In each table of the HTML report. CSV and JSON are always whole."""
MAX_PICTURES = 96

_DEFECT_COLUMNS = ("id", "along_mm", "across_mm", "length_mm", "width_mm", "score", "label")
_DEFECT_DETAILS = ("found_label", "verdict", "camera", "article", "model")
_DEFECT_KEYS = (*_DEFECT_COLUMNS, *_DEFECT_DETAILS, "points", "running", "hide", "after_gap")
_BLIND_AREA_KEYS = ("along_mm", "across_mm", "length_mm", "width_mm", "camera", "reason")
_HIDE_KEYS = ("id", "along_mm", "across_mm", "length_mm", "width_mm", "area_m2", "defects", "usable_percent", "grade")


def summary(roll: Assessment) -> dict[str, Any]:
    record, revised_at = roll.roll, roll.stored.revised_at
    return {
        "id": record.id,
        "name": record.name,
        "line": roll.settings.line,
        "article": record.article,
        "lot": record.lot,
        "order": record.order,
        "shift": record.shift,
        "operator": record.operator,
        "revision": roll.stored.revision,
        "revised_at": revised_at and local_time(revised_at).isoformat(),
        "started_at": local_time(record.started_at).isoformat(),
        "ended_at": record.ended_at and local_time(record.ended_at).isoformat(),
        "length_mm": round(record.length_mm, 1),
        "width_mm": record.width_mm,
        "unknown_length": roll.unknown_length,
        "inspected_percent": roll.inspected_percent and round(roll.inspected_percent, 4),
        "defect_count": len(roll.defects),
        "units": roll.grading.units,
        "points": None if roll.of_hides else roll.points,
        "points_per_100": roll.points_per_100 and round(roll.points_per_100, 2),
        "grade": roll.grade,
        "reason": roll.reason,
        "hide_grades": roll.hide_grades,
    }


def as_html(database: sqlite3.Connection, roll: Assessment) -> bytes:
    points = defect_points(roll.defects, roll.grading)
    worst = np.lexsort((-roll.defects["score"], -points))[:MAX_ROWS]
    pictures: dict[int, str] = {}
    for number in roll.defects["id"][worst].tolist():
        if len(pictures) < MAX_PICTURES and (png := read_picture(database, number)):
            pictures[number] = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    models = database.execute("SELECT DISTINCT model FROM defects WHERE roll_id = ?", (roll.roll.id,))
    return (
        templates()
        .get_template("quality/templates/report.html")
        .render(
            roll=roll,
            map=draw_map(roll),
            defects=_scored(roll.defects[np.sort(worst)], roll),
            pictures=pictures,
            reviews=read_reviews(database, roll.roll.id),
            models=[row["model"] for row in models],
            most=MAX_ROWS,
            version=version("flawline"),
        )
        .encode()
    )


def as_json(database: sqlite3.Connection, roll: Assessment) -> bytes:
    def dated(rows: Iterable[sqlite3.Row]) -> list[dict[str, Any]]:
        return [
            dict(row) | {"at": local_time(row["at"]).isoformat(), "along_mm": roll.positions.on_roll(row["along_mm"])}
            for row in rows
        ]

    defect = msgspec.defstruct("defect", _DEFECT_KEYS, gc=False)
    return msgspec.json.encode(
        {
            "version": JSON_VERSION,
            **summary(roll),
            "grading": roll.grading.model_dump(),
            "classes": roll.classes,
            "gaps": roll.gaps,
            "uncounted_gaps": [
                {"id": gap.id, "along_mm": at_mm, "reasons": gap.reasons, "passed_mm": gap.passed_mm, "by": gap.source}
                for gap, at_mm in roll.uncounted_places
            ],
            "gap_remedies": {why: WHOLE_WIDTH[why] for gap in roll.gaps for why in gap.reasons if why in WHOLE_WIDTH},
            "blind_areas": [
                {key: getattr(area, key) for key in _BLIND_AREA_KEYS} | {"remedy": remedy_for(area)}
                for area in roll.blind_areas
            ],
            "long_runs": roll.long_runs,
            "full_width_defects": None if roll.of_hides else roll.full_width_defects,
            "repeats": roll.repeats,
            "cut_plan": roll.cut_plan,
            "hides": [dict(zip((*_HIDE_KEYS, "reason"), row, strict=True)) for row in _hide_rows(roll)],
            "reviews": dated(read_reviews(database, roll.roll.id)),
            "changes": [asdict(change) | {"at": local_time(change.at).isoformat()} for change in roll.change_log],
            "events": dated(read_events(database, roll.roll.id)),
            "defects": [defect(*row) for row in _defect_rows(database, roll)],
        }
    )


def defects_as_csv(database: sqlite3.Connection, roll: Assessment) -> bytes:
    return _csv(_DEFECT_KEYS, _defect_rows(database, roll))


def hides_as_csv(_: sqlite3.Connection, roll: Assessment) -> bytes:
    return _csv((*_HIDE_KEYS, "reason"), _hide_rows(roll))


Writer = Callable[[sqlite3.Connection, Assessment], bytes]
FORMATS: dict[str, Writer] = {".html": as_html, ".csv": defects_as_csv, ".json": as_json}


def _scored(defects: Defects, roll: Assessment) -> list[dict[str, Any]]:
    names = (*(defects.dtype.names or ()), "points", "in_each")
    in_each = scores_in_each(defects["length_mm"], roll.grading)
    columns = defects.tolist(), defect_points(defects, roll.grading).tolist(), in_each.tolist()
    return [dict(zip(names, (*row, *more), strict=True)) for row, *more in zip(*columns, strict=True)]


def _defect_rows(database: sqlite3.Connection, roll: Assessment) -> Iterable[tuple[Any, ...]]:
    """The roll must have been read in the database's present transaction."""
    rows = database.execute(
        f"SELECT {', '.join(_DEFECT_COLUMNS + _DEFECT_DETAILS)} FROM reviewed_defects "
        "WHERE roll_id = ? AND verdict != 'rejected' ORDER BY along_mm, id",
        (roll.roll.id,),
    )
    hides = {number: graded.hide.id for graded in roll.hides for number in graded.defects}
    points = [None] * len(roll.defects) if roll.of_hides else defect_points(roll.defects, roll.grading).tolist()
    gap_ids, places_mm = [None, *roll.unknown_gaps_mm], roll.defects["along_mm"]
    gaps_before = np.searchsorted(list(roll.unknown_gaps_mm.values()), places_mm + ROUNDING_MM, "right")
    columns = places_mm.tolist(), points, is_running(roll.defects, roll.unit).tolist(), gaps_before.tolist()
    for row, along_mm, scored, running, gaps in zip(rows, *columns, strict=True):
        yield (row[0], along_mm, *row[2:], scored, running, hides.get(row[0]), gap_ids[gaps])


def _hide_rows(roll: Assessment) -> Iterable[tuple[Any, ...]]:
    for graded in roll.hides:
        hide = graded.hide
        place = hide.id, round(hide.along_mm, 1), hide.across_mm, hide.length_mm, hide.width_mm
        yield (
            *place,
            round(hide.area_mm2 / 1e6, 4),
            len(graded.defects),
            graded.usable_percent,
            graded.grade,
            graded.reason,
        )


def _csv(header: Sequence[str], rows: Iterable[tuple[Any, ...]]) -> bytes:
    """With the mark by which Excel knows UTF-8. Text that a spreadsheet would run gets an apostrophe before it."""
    formula = tuple("=+-@\t\r\n")
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows(
        [f"'{cell}" if type(cell) is str and cell.startswith(formula) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode("utf-8-sig")
