"""The database's tables. To change a released one, append a migration: the version is their count."""

_BLIND_AREAS = """blind_areas (
    id INTEGER PRIMARY KEY, roll_id INTEGER NOT NULL, camera TEXT NOT NULL, across_mm REAL NOT NULL,
    along_mm REAL NOT NULL, width_mm REAL NOT NULL, length_mm REAL NOT NULL, reason TEXT NOT NULL
)"""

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
    ALTER TABLE stretches ADD passed_mm REAL
    """,
)

STAND_INS = {2: f"CREATE TEMP TABLE {_BLIND_AREAS}"}
"""For each later version, what lets one connection read a database that lacks it, without changing the file."""

ROLL_TABLES = ("defects", "stretches", "blind_areas", "events", "hides", "reviews")
"""The tables whose rows go when their roll goes."""
