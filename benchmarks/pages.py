"""The pages and reports with 100,000 defects on a roll, and with many stored rolls.

    python -m benchmarks.pages [--defects N] [--rolls N] [--seconds N]

The page's real server runs on a thread, and the figures are the CPU time of client and server together. The peer is
what any page must at least do without a cache: plain sqlite3, fetching that roll's defects.

Then a real line runs on the crowded roll twice: with nobody looking, and with a panel open while reports are fetched.
"""

import argparse
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx
import msgspec
from msgspec.structs import replace

from flawline.quality.rolls import find_roll, read_roll, reading
from flawline.store import high_water
from flawline.store.records import Cursor, State
from tests.service.running import RunningLine
from tests.service.stored_rolls import Mill, defect, oval_hides, scattered, serving

IDS = ("roll", "rolls"), ("defect", "defects"), ("stretch", "stretches"), ("event", "events")


def cpu_ms(action, before=lambda: None, times=5):
    taken = []
    for _ in range(times):
        before()
        started = time.process_time()
        result = action()
        taken.append(1000 * (time.process_time() - started))
    return statistics.median(taken), result


def fill(mill, defects, rolls):
    """Gives the ids of a usual roll, a roll of hides and the crowded roll, which is still running."""
    usual = mill.add_roll(scattered(100, 300e3), 300e3, pictures=100)
    copies = [(number,) for number in range(usual + 1, rolls - 1)]
    for table, key in (("rolls", "id"), ("defects", "roll_id")):
        with closing(sqlite3.connect(mill.data_dir / "flawline.sqlite")) as database:
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
        values = ", ".join("?" if name == key else "NULL" if name == "id" else f"[{name}]" for name in names)
        mill.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {key} = {usual}", *copies)
    leather = mill.add_roll(scattered(2500, 1000e3), 1000e3)
    mill.add_hides(leather, oval_hides(500))
    gaps = [(start_mm, start_mm + 200) for start_mm in range(10_000, 5_000_000, 50_000)]
    return usual, leather, mill.add_roll(scattered(defects, 5000e3), 5000e3, gaps=gaps, pictures=200, ended=False)


def run_line(mill, seconds, *, watched):
    """The line takes up the crowded roll, which it is told of through the store's state."""
    line = RunningLine(mill.folder, {"line_rate_hz": 10_000, "length_m": 2 * seconds, "defects_per_m": 1})
    with reading(mill.data_dir) as database:
        roll = read_roll(database, find_roll(database, None)).roll
        last = {name: database.execute(f"SELECT max(id) FROM {table}").fetchone()[0] or 0 for name, table in IDS}
    running = replace(roll, article="default", ended_at=None)  # Another article would begin another roll.
    state = State({"main": Cursor(0.2, origin_mm=roll.length_mm)}, [running], last_ids=last)
    mill.execute("REPLACE INTO state VALUES (1, 0, ?)", (msgspec.json.encode(state).decode(),))
    (mill.data_dir / high_water.FILE_NAME).unlink(missing_ok=True)  # It would report the earlier state as lost.
    every_s = {"/parts/live": 0.2, "/parts/status": 0.4, "/": 1, "/parts/repeat": 5, f"/rolls/{roll.id}/report.html": 5}
    with line, httpx.Client(base_url=line.url, timeout=120, trust_env=False) as client:
        line.wait_ok()
        client.get("/" if watched else "/healthz")
        (web,), due_s = line.children("web"), dict.fromkeys(every_s if watched else (), 0.0)
        started_s, used_s = time.monotonic(), sum(web.cpu_times()[:2])
        while (now := line.snapshot()) is None or now.position_mm < roll.length_mm + 2000 * (seconds - 3):
            assert line.process.poll() is None, line.log
            for path in [path for path in due_s if due_s[path] < time.monotonic()]:
                client.get(path).raise_for_status()
                due_s[path] = time.monotonic() + every_s[path]
            time.sleep(0.05)
        share = (sum(web.cpu_times()[:2]) - used_s) / (time.monotonic() - started_s)
        memory_mb = web.memory_full_info().pss / 1e6
        _, summary = line.finish()
    print(
        f"{'A panel and reports' if watched else 'Nobody looks'}: the page's process takes {share:.1%} of a core and "
        f"{memory_mb:.0f} MB; latency {summary['latency_ms']} ms; {summary['lines_not_inspected']} lines not inspected."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--defects", type=int, default=100_000)
    parser.add_argument("--rolls", type=int, default=2000)
    parser.add_argument("--seconds", type=float, default=15, help="how long each line runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        mill = Mill(Path(folder))
        usual, leather, crowded = fill(mill, options.defects, options.rolls)
        with closing(sqlite3.connect(mill.data_dir / "flawline.sqlite")) as database:
            query = f"SELECT * FROM defects WHERE roll_id = {crowded} ORDER BY along_mm"
            peer_ms, _ = cpu_ms(lambda: sum(1 for _ in database.execute(query)), times=3)
        print(f"{options.rolls:,} rolls. sqlite3 fetches {options.defects:,} defects in {peer_ms:.0f} ms.")

        def grow(roll, along_mm):
            return lambda: mill.add_defects(roll, [defect(along_mm)])

        with serving(mill) as url, httpx.Client(base_url=url, timeout=120, trust_env=False) as client:

            def measure(name, path, before=lambda: None, times=5):
                taken_ms, response = cpu_ms(lambda: client.get(path).raise_for_status(), before, times)
                size_kb = len(response.content) / 1e3
                print(f"{name:48}{taken_ms:7.0f} ms{taken_ms / peer_ms:7.2f} × sqlite3{size_kb:9,.0f} kB")

            for path in ("", "/report.html"):  # Compiles the templates.
                client.get(f"/rolls/{usual}{path}")
            measure("A roll of 100 defects: page", f"/rolls/{usual}")
            measure("A roll of 100 defects: HTML report", f"/rolls/{usual}/report.html")
            measure("List of rolls, searching all", "/rolls?search=none")
            measure("List of 20 usual rolls", f"/rolls?before={leather}", times=1)
            measure("500 hides: page, first time", f"/rolls/{leather}", times=1)
            measure("500 hides: page after a new defect", f"/rolls/{leather}", grow(leather, 999e3))
            measure("500 hides: HTML report", f"/rolls/{leather}/report.html", times=1)
            more, roll = grow(crowded, 4999e3), f"/rolls/{crowded}"
            measure("Crowded roll: line page, first time", "/", times=1)
            measure("Crowded roll: line page after a new defect", "/", more)
            measure("Crowded roll: roll page after a new defect", roll, more)
            measure("Crowded roll: list of rolls", "/rolls", more)
            measure("Crowded roll: zoomed to 20 m", f"{roll}?from_mm=1000000&to_mm=1020000")
            measure("Crowded roll: a filter that finds nothing", f"{roll}?review=rejected")
            measure("Crowded roll: repeats and cut plan", f"/parts{roll}", more, times=3)
            for suffix in ("html", "csv", "json"):
                measure(f"Crowded roll: {suffix.upper()} report", f"{roll}/report.{suffix}", more, times=1)
        for watched in (False, True):
            run_line(mill, options.seconds, watched=watched)


if __name__ == "__main__":
    main()
