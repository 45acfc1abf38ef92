"""Commands as a user calls them, on a usual input and on ten times as much, with the ratio between the two.

    python -m benchmarks.commands [WORD ...]

With words, only the rows whose names hold one of them. The material is simulated. The rows "huge" and "cnn" are slow,
and run only when named.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from flawline_models.core.classifier import cut_crop
from flawline_models.images import write_image
from tests.needs import FLAWLINE
from tests.service.running import RunningLine, quick_model, simulated_web


def timed(folder: Path, command: str) -> tuple[float, float]:
    """Seconds, and the most memory in MB."""
    with tempfile.TemporaryFile() as log:
        began_s = time.monotonic()
        # Through a small go-between, since a direct child would inherit this process's peak memory.
        words = [sys.executable, "-ISc", _MEASURED, FLAWLINE, *command.split()]
        done = subprocess.run(words, cwd=folder, stdout=subprocess.PIPE, stderr=log)
        assert done.returncode == 0, os.pread(log.fileno(), 9999, 0).decode()
    return time.monotonic() - began_s, int(done.stdout) / 1000


_MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def write_material(folder: Path, times: int) -> None:
    good, web = simulated_web(width_px=4096, defects_per_m=0, seed=1), simulated_web(width_px=4096)
    for index in range(10 * times):
        write_image(folder / f"good/{index}.png", good.lines(index * 2048, 256))
        write_image(folder / f"web/{index}.png", web.lines(index * 2048, 1024))
    write_image(folder / "wide.png", simulated_web(width_px=3200 * times).lines(0, 2048))
    marked = simulated_web(defects_per_m=20, defects=["hole", "spot", "stain"])
    for index, defect in enumerate(marked.planted(500, 500 + 15_000 * times)):
        pixels = marked.lines(int(defect.y + defect.height / 2) - 64, 128)
        for kind, x in ((defect.kind, defect.x + defect.width / 2), ("good", (defect.x + 256) % 512)):
            write_image(folder / f"classes/{kind}/{index}.png", cut_crop(pixels, int(x), 64, 128))
    RunningLine(folder, {"driver": "replay", "path": "web", "repeat": 4}, inspection={"workers": 2}).save()


def rows() -> Iterator[str]:
    yield "check line.toml"
    for method in ("texture", "nmf", "bilateral"):
        yield f"teach good -o {method} --method {method}"
        yield f"inspect {method} web"
    yield "inspect web.flawline wide.png"
    yield "inspect web.flawline web --maps maps --overlays overlays"
    for method in ("glcm-svm", "gabor-lle", "dictionary", "cnn"):
        yield f"train classes -o {method} --method {method}"
        yield f"classify {method} classes"
    yield "run line.toml"


def first_line_s(folder: Path) -> float:
    line = RunningLine(folder, {"driver": "replay", "path": "../1/web", "line_rate_hz": 12_000, "repeat": 99})
    del line.tables["inspection"]["workers"]
    line.save()
    began_s = time.monotonic()
    with line:
        line.wait_for(lambda now: now.cameras["main"].lines.get("inspected"))
        return time.monotonic() - began_s


def first_defect_s(folder: Path) -> float:
    """With no compiled kernels, as after a fresh install."""
    began_s, env = time.monotonic(), os.environ | {"NUMBA_CACHE_DIR": str(folder / "kernels")}
    with subprocess.Popen([FLAWLINE, "demo"], env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as demo:
        assert demo.stdout.readline().startswith(b"Defect")
        seconds = time.monotonic() - began_s
        demo.terminate()
        demo.communicate()
    return seconds


def huge(folder: Path) -> None:
    piece = simulated_web(width_px=16_384).lines(0, 2000)
    write_image(folder / "huge.tif", np.vstack([piece, piece[::-1]] * 13)[:50_000])
    seconds, memory_mb = timed(folder, "inspect 1/web.flawline huge.tif --overlays overlays")
    print(f"inspect of 16,384 × 50,000 px, with its overlay: {seconds:.1f} s, {memory_mb:.0f} MB")


def main(folder: Path, words: list[str]) -> None:
    def wanted(name: str) -> bool:
        return any(word in name for word in words) if words else "cnn" not in name and name != "huge"

    quick_model()
    for times in (1, 10):
        write_material(folder / str(times), times)
    if wanted("help"):
        print(f"--help: {min(timed(folder, '--help')[0] for _ in range(5)):.2f} s")
    for name, measure in (("first line of a run", first_line_s), ("first defect of a fresh demo", first_defect_s)):
        if wanted(name):
            print(f"{name}: {measure(folder / 'start'):.1f} s", flush=True)
    if wanted("huge"):
        huge(folder)
    print("| Command | Usual | Ten times | Ratio |\n|---|---|---|---|")
    for command in filter(wanted, rows()):
        (small_s, small_mb), (large_s, large_mb) = (timed(folder / times, command) for times in ("1", "10"))
        cells = f"{small_s:.1f} s, {small_mb:.0f} MB | {large_s:.1f} s, {large_mb:.0f} MB | {large_s / small_s:.1f}"
        print(f"| `{command}` | {cells} |", flush=True)


with tempfile.TemporaryDirectory() as name:
    main(Path(name), sys.argv[1:])
