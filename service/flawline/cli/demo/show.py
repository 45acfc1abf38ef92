"""Teaching, running and showing the demo."""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.live import Live
from rich.table import Table

from flawline.cli.demo.scenes import MM_PER_PX, Scene, replayed_scene, simulated_scene
from flawline.cli.terminal import console, progress_bars
from flawline.cli.trial_line import write_config
from flawline.config import load_config
from flawline.errors import LineError
from flawline.ipc.client import LineUnreachable, ask
from flawline.ipc.messages import Snapshot
from flawline.reasons import Reason
from flawline_models.loading import teach

_USUAL_PORTS = (5020, 9108)


def run_demo(images: Path | None, seconds: float) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    console.print("Teaching from good material alone.")
    scene = replayed_scene(images, seconds) if images else simulated_scene(seconds)
    with progress_bars() as progress:
        model = teach(scene.good, settings=None if images else {"steps": 500}, progress=progress)
    with tempfile.TemporaryDirectory(prefix="flawline-demo-") as name:
        folder, inspection = Path(name), {"detector": "demo.flawline"}
        model.save(folder / "demo.flawline")
        plc_port, http_port = write_config(folder / "line.toml", "demo", scene.camera, inspection, _USUAL_PORTS)
        console.print(f"Watch the line at http://127.0.0.1:{http_port}. Modbus TCP is on port {plc_port}.")
        *defects, summary = _watch(folder, scene)
    latency = summary["latency_ms"]
    print(
        f"{summary['lines_inspected']} of {summary['lines']} lines inspected in {summary['seconds']:.1f} s; "
        f"latency {latency['p50']} ms, and {latency['p99']} ms at the 99th percentile."
    )
    print(_comparison(scene, defects, summary["lines"]))


def _watch(folder: Path, scene: Scene) -> list[dict[str, Any]]:
    """Run the line to its end, or to Ctrl-C, and give the rows that it printed."""
    config, output = load_config(folder / "line.toml"), folder / "run.jsonl"
    command = [sys.executable, "-m", "flawline", "run", str(folder / "line.toml"), "--json"]
    rows: list[dict[str, Any]] = []
    with output.open("w") as sink, output.open() as source, Live(console=console, transient=True) as live:
        line = subprocess.Popen(command, stdout=sink, stderr=subprocess.PIPE, text=True)
        try:
            with suppress(KeyboardInterrupt):
                while line.poll() is None:
                    rows += [_shown(json.loads(text)) for text in source.readlines()]
                    with suppress(LineUnreachable):
                        live.update(_status(ask(config, timeout_s=0.3), scene))
                    time.sleep(0.2)
        finally:
            line.terminate()
            log = line.communicate()[1]
        rows += [_shown(json.loads(text)) for text in source.readlines()]
    if line.returncode or not rows:
        raise LineError(f"The demo's line did not run. {log.strip()}")
    return rows


def _shown(row: dict[str, Any]) -> dict[str, Any]:
    if "id" in row:
        size = f"{row['width_mm']:.1f} × {row['length_mm']:.1f} mm"
        place = f"{row['along_mm'] / 1000:7.3f} m along, {row['across_mm']:4.0f} mm across"
        print(f"Defect {row['id']:3}  {row['label']:6} {size:>18}  {place}  score {row['score']:.1f}", flush=True)
    return row


def _status(line: Snapshot, scene: Scene) -> Table:
    (camera,) = line.cameras.values()
    lines = sum(camera.lines.values())
    table = Table("State", "Position", "Speed", "Pixels", "Inspected", "Defects", "Stop request")
    table.add_row(
        "inspecting" if line.inspection_ok else line.fault.label.replace("_", " "),
        f"{line.position_mm / 1000:.1f} m",
        f"{camera.speed_mm_s * 0.06:.0f} m/min",
        f"{camera.speed_mm_s / MM_PER_PX * scene.width_px / 1e6:.0f} MPx/s",
        f"{camera.lines.get(Reason.INSPECTED, 0) / lines:.1%}" if lines else "",
        str(line.roll_defects),
        line.stop_reason or "none",
    )
    return table


def _comparison(scene: Scene, defects: list[dict[str, Any]], lines: int) -> str:
    if scene.known is None:
        return f"Found {len(defects)} defects. These pictures have no masks to compare with."
    passed = [known for known in scene.known if known.y < lines]
    found = Counter(known.kind for known in passed if any(known.touches(defect) for defect in defects))
    others = sum(not any(known.touches(defect) for known in passed) for defect in defects)
    kinds = [f"  {kind}: {found[kind]} of {count}" for kind, count in sorted(Counter(k.kind for k in passed).items())]
    how = "planted" if scene.camera["driver"] == "simulated" else "marked"
    return "\n".join([f"Found {found.total()} of {len(passed)} {how} defects, with {others} false alarms.", *kinds])
