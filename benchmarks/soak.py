"""A long run at 50 MPx/s, with a PLC, a Prometheus scrape, new rolls and model swaps: does anything grow?

python -m benchmarks.soak [MINUTES]
"""

import sys
import tempfile
import time
from pathlib import Path

import httpx

from benchmarks.service import pss_mb
from flawline.ipc.client import ask
from flawline.ipc.messages import NewRoll
from flawline_models.images import write_image
from tests.service.line.plc_scan import PlcScan
from tests.service.running import RunningLine, simulated_web

WIDTH_PX, LINE_RATE_HZ, PERIODS = 4096, 12_208, 10


def soak(folder: Path, minutes: float) -> None:
    write_image(folder / "web.png", simulated_web(width_px=WIDTH_PX, defects_per_m=1).lines(0, 10_000))
    camera = {"driver": "replay", "path": "web.png", "line_rate_hz": LINE_RATE_HZ, "repeat": 10**6}
    line = RunningLine(folder, camera, inspection={"workers": 2}, storage={"max_gb": 0.01})
    print("minute  PSS MB  descriptors  threads  mean latency ms  data folder MB  defects")
    with line, PlcScan(line.plc_port, period_s=0.1):
        before, began_s = line.wait_ok(), time.monotonic()
        for period in range(1, PERIODS + 1):
            line.tables["inspection"]["sensitivity"] = 1 + period / 1000
            line.save()
            ask(line.config, NewRoll())
            while time.monotonic() - began_s < 60 * minutes * period / PERIODS:
                time.sleep(5)
                httpx.get(f"{line.url}/metrics", timeout=30).raise_for_status()
            now, children = ask(line.config), line.children()
            strips = now.latency_buckets[-1][1] - before.latency_buckets[-1][1]
            stored = sum(file.stat().st_size for file in (folder / "data").rglob("*"))
            print(
                f"{minutes * period / PERIODS:6g}  {pss_mb(line):6.0f}  {sum(c.num_fds() for c in children):11}  "
                f"{sum(c.num_threads() for c in children):7}  "
                f"{1000 * (now.latency_sum_s - before.latency_sum_s) / strips:15.1f}  {stored / 1e6:14.1f}  "
                f"{sum(now.defects.values()):7}",
                flush=True,
            )
            before = now
        print(line.stop()[1], f"{before.model_swaps} swaps, restarts {before.restarts}")


with tempfile.TemporaryDirectory() as name:
    soak(Path(name), float(sys.argv[1]) if sys.argv[1:] else 30)
