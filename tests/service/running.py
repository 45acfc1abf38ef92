"""A real `flawline run`, for tests and benchmarks."""

import json
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from functools import cache

import psutil

from flawline.config import load_config
from flawline.config.writing import inline_table
from flawline.ipc.client import LineUnreachable, ask
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_models.loading import teach
from flawline_models.model_file import digest
from tests.needs import FLAWLINE, ROOT, free_port

WIDTH_PX = 512
QUICKEST = "steps=1"
"""The setting that makes teaching quick, where its result does not matter."""
SIMULATED = {"driver": "simulated", "width_px": WIDTH_PX, "seed": 5, "defects_per_m": 4, "defects": ["hole", "spot"]}


def simulated_web(**keys):
    return SimulatedWeb(SimulatedSettings(**SIMULATED | keys))


@cache
def quick_model():
    """The bytes of a model of the simulated weave, taught again only when the code that it rests on has changed."""
    sources = [
        *ROOT.glob("models/*/detectors/texture/*.*"),
        *ROOT.glob("models/*/calibration/*.py"),
        *ROOT.glob("models/*/material/*.py"),
        *ROOT.glob("drivers/*/*/simulated/*.py"),
    ]
    code = digest(b"".join(file.read_bytes() for file in sorted(sources)))
    file = ROOT / ".pytest_cache" / f"{code}.flawline"
    if not file.exists():
        good = simulated_web(seed=1, defects_per_m=0)
        teach([good.lines(index * 4096, 512) for index in range(12)], settings={"steps": 150}).save(file)
    return file.read_bytes()


def toml_text(tables):
    """One line for each table that has keys."""
    plain = json.loads(json.dumps(tables, default=str))
    return "".join(f"{key} = {table.as_string()}\n" for key, table in inline_table(plain).items() if table)


def wait_until(condition, limit_s=90, what="the condition"):
    deadline = time.monotonic() + limit_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"{what} never came true"
        time.sleep(0.02)
    return result


class RunningLine:
    """Writes a config on free ports with a quickly taught model. As a context manager, it runs the line.

    `camera` adds to the simulated camera's table, or replaces it if it names a driver. Other keys are whole tables.
    `patch` is Python code that each of the line's commands runs first.
    """

    def __init__(self, folder, camera=None, *, model=None, patch=None, **tables):
        self.folder, self.path = folder, folder / "line.toml"
        self.plc_port, self.http_port = free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.http_port}"
        self.env = os.environ | {"XDG_STATE_HOME": str(folder / "state")}
        self.process = None
        camera = camera or {}
        self.tables = {
            "line": {"name": "test"},
            "cameras": [camera if "driver" in camera else SIMULATED | camera],
            "plc": {"driver": "modbus", "listen": f"127.0.0.1:{self.plc_port}"},
            "http": {"listen": f"127.0.0.1:{self.http_port}"},
            **tables,
            "inspection": {"detector": "web.flawline", "workers": 1, **tables.get("inspection", {})},
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "web.flawline").write_bytes(model or quick_model())
        if patch:
            (folder / "sitecustomize.py").write_text(patch)
            self.env["PYTHONPATH"] = str(folder)
        self.save()
        self.config = load_config(self.path)

    def save(self):
        self.path.write_text(toml_text(self.tables), "utf-8")

    def command(self, *words):
        """Run `flawline WORDS...` in the line's folder, to its end."""
        return subprocess.run(
            [FLAWLINE, *map(str, words)], cwd=self.folder, env=self.env, capture_output=True, text=True
        )

    def start(self, *prefix):
        with (self.folder / "out.jsonl").open("w") as out, (self.folder / "log.txt").open("a") as log:
            command = [*prefix, FLAWLINE, "run", str(self.path), "--json"]
            self.process = subprocess.Popen(command, stdout=out, stderr=log, env=self.env, start_new_session=True)
        return self

    def __enter__(self):
        return self if self.process and self.process.poll() is None else self.start()

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def snapshot(self):
        with suppress(LineUnreachable):
            return ask(self.config, timeout_s=0.5)

    def wait_for(self, condition, limit_s=90):
        """The first snapshot that meets the condition."""

        def met():
            assert self.process is None or self.process.poll() is None, self.log
            return (now := self.snapshot()) and condition(now) and now

        try:
            return wait_until(met, limit_s)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.snapshot()}\n{self.log}") from None

    def wait_ok(self):
        return self.wait_for(lambda now: now.inspection_ok and now.position_mm > 0)

    def finish(self, stop=None):
        """Wait for the end, after sending the signal if one is given. Gives the defects and the summary."""
        if stop:
            self.process.send_signal(stop)
        assert self.process.wait(180) == 0, self.log
        assert "Traceback" not in self.log, self.log
        *defects, summary = map(json.loads, (self.folder / "out.jsonl").read_text().splitlines())
        return defects, summary

    def stop(self):
        return self.finish(signal.SIGTERM)

    def run(self):
        with self:
            return self.finish()

    def children(self, role=""):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if child.name().startswith(f"fl-{role}") and child.status() != psutil.STATUS_ZOMBIE:
                    found.append(child)
        return found

    def query(self, sql, *values):
        with closing(sqlite3.connect(self.config.line.data_dir / "flawline.sqlite")) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(sql, values)]

    @property
    def log(self):
        file = self.folder / "log.txt"
        return file.read_text() if file.exists() else ""
