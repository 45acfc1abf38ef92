"""A line's config and stored rolls with no line behind them, for tests and benchmarks."""

import math
import threading
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import count

import msgspec
import numpy as np
import uvicorn

from flawline.config import load_config
from flawline.hmi.app import build_app
from flawline.quality.assessment import Assessment
from flawline.quality.hides import HideFinder
from flawline.quality.points import DEFECT
from flawline.quality.rolls import read_roll, reading
from flawline.reasons import Reason
from flawline.store.database import open_database
from flawline.store.records import Defect, Hide, Roll, StoredBlindArea, Stretch
from flawline_drivers.listener import open_listener
from flawline_models.core.shapes import SHAPES
from flawline_models.images import encode_image
from tests.needs import free_port
from tests.service.running import toml_text

STARTED_AT = 1_800_000_000.0


def defect(along_mm, across_mm=500.0, length_mm=5.0, width_mm=5.0, label="spot"):
    return across_mm, along_mm, width_mm, length_mm, 2.0, label


def blind_area(along_mm, length_mm, across_mm=0.0, width_mm=750.0, reason="dark"):
    return across_mm, along_mm, width_mm, length_mm, reason


def as_array(defects):
    return np.array([(number, *row) for number, row in enumerate(sorted(defects, key=lambda row: row[1]), 1)], DEFECT)


def scattered(number, length_mm, width_mm=1500, seed=0):
    """Mostly small defects, anywhere."""
    random = np.random.default_rng(seed)
    sizes_mm = (2 + random.pareto(1.5, (2, number)) * 3).clip(max=300).round(1)
    along_mm, across_mm = (random.random((2, number)) * ([[length_mm], [width_mm]] - sizes_mm)).round(1)
    columns = np.sort(along_mm), across_mm, *sizes_mm, random.choice(SHAPES, number, p=[0.5, 0.1, 0.1, 0.2, 0.1])
    return [defect(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]


def oval_hides(number):
    """Each is 1,600 mm long and 1,200 mm wide, with its middle 700 mm across and 1,000 mm into its 2 m of belt."""
    finder = HideFinder()
    for top_mm in range(200, 1800, 5):
        half_mm = 600 * math.sqrt(1 - ((top_mm + 2.5 - 1000) / 800) ** 2)
        finder.add(top_mm, 5, [(700 - half_mm, 700 + half_mm)])
    (outline,) = finder.close(math.inf)
    return [replace(outline, top_mm=outline.top_mm + 2000 * index) for index in range(number)]


class Mill:
    """Keywords are the config's tables."""

    def __init__(self, folder, **tables):
        self.folder, self.path, self._ids = folder, folder / "line.toml", count(1)
        folder.mkdir(parents=True, exist_ok=True)
        self.save(**tables)
        self.data_dir = self.config.line.data_dir
        self.data_dir.mkdir(exist_ok=True)
        open_database(self.data_dir, create=True).close()

    def save(self, **tables):
        tables = {"line": {"name": "loom-7"}, "cameras": [{"driver": "simulated"}], **tables}
        self.path.write_text(toml_text(tables), "utf-8")
        self.config = load_config(self.path)

    def execute(self, sql, *rows):
        with closing(open_database(self.data_dir)) as database, database:
            return database.executemany(sql, rows or [()]).lastrowid

    def store(self, records):
        for kind in {type(record) for record in records}:
            names, table = kind.__struct_fields__, kind.__struct_config__.tag
            rows = [msgspec.structs.astuple(record) for record in records if type(record) is kind]
            self.execute(
                f"REPLACE INTO {table} ({', '.join(map(repr, names))}) VALUES ({', '.join('?' * len(names))})", *rows
            )

    def add_roll(
        self, defects=(), length_mm=100e3, *, width_mm=1500, gaps=(), name="", article="twill", pictures=0, ended=True
    ):
        """`gaps` are starts and ends, in order; `pictures` is how many of the last defects have one. Gives the id."""
        with reading(self.data_dir) as database:
            roll = database.execute("SELECT coalesce(max(id), 0) + 1 FROM rolls").fetchone()[0]
        at = STARTED_AT + 3600 * roll
        ended_at = at + 3000 if ended else None
        edges = [0, *(edge for gap in gaps for edge in gap), length_mm]
        stretches = [
            Stretch(next(self._ids), roll, "main", start, end - start, round((end - start) * 5), reason)
            for start, end, reason in zip(edges, edges[1:], [Reason.INSPECTED, "overload"] * len(edges), strict=False)
        ]
        settings = self.config.roll_settings(article).model_dump_json()
        record = Roll(roll, name or f"R-{roll}", article, at, 0.0, length_mm, width_mm, ended_at, settings=settings)
        self.store([record, *stretches])
        ids = self.add_defects(roll, defects, article=article)
        if pictures:
            png = encode_image(np.random.default_rng(roll).integers(100, 140, (128, 128), np.uint8), ".png")
            self.execute("INSERT INTO pictures VALUES (?, ?)", *((number, png) for number in ids[-pictures:]))
        return roll

    def add_defects(self, roll, defects, state="final", article="twill"):
        with reading(self.data_dir) as database:
            first = database.execute("SELECT coalesce(max(id), 0) + 1 FROM defects").fetchone()[0]
        records = [
            Defect(number, roll, "main", *row, state, "0123456789ab", article, STARTED_AT, number)
            for number, row in enumerate(defects, first)
        ]
        self.store(records)
        return [record.id for record in records]

    def add_hides(self, roll, outlines):
        sizes = ((o.across_mm, o.top_mm, o.width_mm, o.length_mm, o.area_mm2, o.runs) for o in outlines)
        self.store([Hide(next(self._ids), roll, *size) for size in sizes])

    def interrupt(self, roll, along_mm, passed_mm=None, camera="main"):
        """Nobody counted lines here. Gives the gap's id."""
        gap = Stretch(next(self._ids), roll, camera, along_mm, 0.0, 0, Reason.SERVICE_DOWN, True, passed_mm)
        self.store([gap])
        return gap.id

    def add_blind_areas(self, roll, *areas):
        self.store([StoredBlindArea(next(self._ids), roll, "main", *area) for area in areas])

    def assess(self, roll):
        with reading(self.data_dir) as database:
            return Assessment(read_roll(database, roll), self.config)


@contextmanager
def serving(line):
    """The address of a page, served in this process, for anything with a `config` and its `path`."""
    server = uvicorn.Server(uvicorn.Config(build_app(line.config, line.path), log_level="error", lifespan="off"))
    with open_listener(f"127.0.0.1:{free_port()}") as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
