"""The database's tables. To change a released one, append a migration: the version is their count."""

_BLIND_AREAS = """blind_areas (
    id INTEGER PRIMARY KEY, roll_id INTEGER NOT NULL, camera TEXT NOT NULL, across_mm REAL NOT NULL,
    along_mm REAL NOT NULL, width_mm REAL NOT NULL, length_mm REAL NOT NULL, reason TEXT NOT NULL
)"""

_ROLL_CHANGES = """roll_changes (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, roll_id INTEGER NOT NULL, number INTEGER NOT NULL, kind TEXT NOT NULL,
    author TEXT NOT NULL, key TEXT NOT NULL, recorded TEXT NOT NULL, old TEXT NOT NULL, new TEXT NOT NULL
)"""


def _corrected_rolls(source: str) -> str:
    """A correction lapses if the line replaces the value that it corrected, as New roll does with an empty roll."""

    def newest(condition: str) -> str:
        return f"(SELECT new FROM roll_changes WHERE roll_id = rolls.id AND {condition} ORDER BY id DESC LIMIT 1)"

    def corrected(key: str) -> str:
        column = f'"{key}"'
        value = newest(f"key = '{key}' AND recorded = rolls.{column}")
        return f"coalesce({value}, {column}) AS {column}"

    return f"""corrected_rolls AS SELECT
        id, {", ".join(map(corrected, ("name", "article", "lot", "order", "shift", "operator")))},
        started_at, ended_at, start_mm, length_mm, width_mm, cameras, records_lost,
        coalesce(
            nullif({newest("kind != 'upgrade' AND key = 'settings' AND recorded = rolls.article")}, ''),
            nullif(settings, ''), {newest("kind = 'upgrade'")}, ''
        ) AS settings,
        1 + (SELECT count(*) FROM reviews WHERE roll_id = rolls.id)
            + (SELECT coalesce(max(number), 0) FROM roll_changes WHERE roll_id = rolls.id) AS revision,
        nullif(max(
            coalesce(ended_at, 0),
            coalesce((SELECT at FROM reviews WHERE roll_id = rolls.id ORDER BY id DESC LIMIT 1), 0),
            coalesce((SELECT max(at) FROM roll_changes WHERE roll_id = rolls.id AND number), 0)
        ), 0) AS revised_at
    FROM {source} AS rolls"""


MIGRATIONS = (
    """
    CREATE TABLE rolls (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL, article TEXT NOT NULL, started_at REAL NOT NULL,
        start_mm REAL NOT NULL, length_mm REAL NOT NULL, width_mm REAL NOT NULL, ended_at REAL,
        cameras INTEGER NOT NULL DEFAULT 1, records_lost INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX rolls_by_name ON rolls (name);
    CREATE TABLE defects (
        id INTEGER PRIMARY KEY, roll_id INTEGER NOT NULL, camera TEXT NOT NULL,
        across_mm REAL NOT NULL, along_mm REAL NOT NULL, width_mm REAL NOT NULL, length_mm REAL NOT NULL,
        score REAL NOT NULL, label TEXT NOT NULL, state TEXT NOT NULL, model TEXT NOT NULL, article TEXT NOT NULL,
        seen_at REAL NOT NULL, box INTEGER NOT NULL
    );
    CREATE INDEX defects_by_roll ON defects (roll_id, along_mm);
    CREATE INDEX defects_unsettled ON defects (id) WHERE state IN ('provisional', 'open');
    CREATE TABLE stretches (
        id INTEGER PRIMARY KEY, roll_id INTEGER NOT NULL, camera TEXT NOT NULL, along_mm REAL NOT NULL,
        length_mm REAL NOT NULL, lines INTEGER NOT NULL, reason TEXT NOT NULL, unknown_length INTEGER NOT NULL
    );
    CREATE INDEX stretches_by_roll ON stretches (roll_id, along_mm);
    CREATE TABLE events (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, roll_id INTEGER NOT NULL, along_mm REAL NOT NULL,
        kind TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE INDEX events_by_roll ON events (roll_id);
    CREATE TABLE hides (
        id INTEGER PRIMARY KEY, roll_id INTEGER NOT NULL, across_mm REAL NOT NULL, along_mm REAL NOT NULL,
        width_mm REAL NOT NULL, length_mm REAL NOT NULL, area_mm2 REAL NOT NULL, runs BLOB NOT NULL
    );
    CREATE INDEX hides_by_roll ON hides (roll_id, along_mm);
    CREATE TABLE reviews (
        id INTEGER PRIMARY KEY, at REAL NOT NULL, roll_id INTEGER NOT NULL, defect_id INTEGER NOT NULL,
        verdict TEXT NOT NULL, label TEXT NOT NULL, reviewer TEXT NOT NULL
    );
    CREATE INDEX reviews_by_roll ON reviews (roll_id);
    CREATE INDEX reviews_by_defect ON reviews (defect_id);
    CREATE VIEW reviewed_defects AS
        SELECT defects.id, defects.roll_id, camera, across_mm, along_mm, width_mm, length_mm, score, state, model,
            article, seen_at, defects.label AS found_label, coalesce(reviews.label, defects.label) AS label,
            coalesce(verdict, '') AS verdict, defects.id IN (SELECT defect_id FROM pictures) AS has_picture
        FROM defects LEFT JOIN reviews ON reviews.id = (SELECT max(id) FROM reviews WHERE defect_id = defects.id)
        WHERE state NOT IN ('withdrawn', 'merged');
    CREATE TABLE pictures (defect_id INTEGER PRIMARY KEY, png BLOB NOT NULL);
    CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), sequence INTEGER NOT NULL, json TEXT NOT NULL);
    """,
    f"""
    CREATE TABLE {_BLIND_AREAS};
    CREATE INDEX blind_areas_by_roll ON blind_areas (roll_id, along_mm);
    ALTER TABLE rolls ADD lot TEXT NOT NULL DEFAULT '';
    ALTER TABLE rolls ADD "order" TEXT NOT NULL DEFAULT '';
    ALTER TABLE rolls ADD shift TEXT NOT NULL DEFAULT '';
    ALTER TABLE rolls ADD operator TEXT NOT NULL DEFAULT '';
    ALTER TABLE rolls ADD settings TEXT NOT NULL DEFAULT '';
    ALTER TABLE stretches ADD passed_mm REAL;
    CREATE TABLE {_ROLL_CHANGES};
    CREATE INDEX roll_changes_by_roll ON roll_changes (roll_id);
    CREATE VIEW {_corrected_rolls("rolls")}
    """,
)

_ROLLS_OF_VERSION_1 = """(SELECT *, '' AS lot, '' AS "order", '' AS shift, '' AS operator, '' AS settings FROM rolls)"""
STAND_INS = {
    2: f"""
    CREATE TEMP TABLE {_BLIND_AREAS};
    CREATE TEMP TABLE {_ROLL_CHANGES};
    CREATE TEMP VIEW {_corrected_rolls(_ROLLS_OF_VERSION_1)}
    """
}
"""For each later version, what lets one connection read a database that lacks it, without changing the file."""

ROLL_TABLES = ("defects", "stretches", "blind_areas", "events", "hides", "reviews", "roll_changes")
"""The tables whose rows go when their roll goes."""
