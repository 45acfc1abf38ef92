"""The pages and reports with 100,000 defects on a roll, and with many stored rolls.

    python -m benchmarks.pages [--defects N] [--rolls N]

The page's real server runs on a thread, and the figures are the CPU time of client and server together. The peer is
what any page must at least do without a cache: plain sqlite3, fetching that roll's defects.
"""

import argparse
import resource
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx

from tests.service.screens.mill import Mill, defect, oval_hides, scattered, serving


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
        values = ", ".join("?" if name == key else "NULL" if name == "id" else name for name in names)
        mill.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {key} = {usual}", *copies)
    leather = mill.add_roll(scattered(2500, 1000e3), 1000e3)
    mill.add_hides(leather, oval_hides(500))
    gaps = [(start_mm, start_mm + 200) for start_mm in range(10_000, 5_000_000, 50_000)]
    return usual, leather, mill.add_roll(scattered(defects, 5000e3), 5000e3, gaps=gaps, pictures=200, ended=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--defects", type=int, default=100_000)
    parser.add_argument("--rolls", type=int, default=2000)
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
    print(
        f"Peak memory, with the making of the rolls: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
    )


if __name__ == "__main__":
    main()
