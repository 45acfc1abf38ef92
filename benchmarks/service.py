"""The whole service, from replayed camera to PLC, beside its own detector on one core and anomalib's PaDiM.

    python -m benchmarks.service MODEL PICTURES [--padim PADIM.onnx] [--seconds 60] [--rates 24000 ...] [--endless]

A rate of 0 is unpaced. Replayed pictures have breaks between them; --endless plays them as one web, as a camera would,
so that strips carry context.
"""

import argparse
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import psutil

from benchmarks.peers import padim_mpx_s
from flawline_drivers.camera.base import Frame
from flawline_drivers.camera.recording import Recorder
from flawline_drivers.camera.settings import ReplaySettings
from flawline_drivers.plc.base import Fault
from flawline_models.evaluation.timing import QUIET, detector_mpx_s
from flawline_models.images import find_images, read_images
from flawline_models.loading import load_detector
from flawline_models.model_file import read_model
from tests.service.line.plc_scan import PlcScan
from tests.service.running import RunningLine


def pss_mb(line: RunningLine) -> float:
    return sum(each.memory_full_info().pss for each in (psutil.Process(line.process.pid), *line.children())) / 1e6


def cpu_s(line: RunningLine) -> Counter:
    spent = Counter()
    for child in line.children():
        spent[child.name().removeprefix("fl-")] += sum(child.cpu_times()[:2])
    return spent


def run(folder: Path, model: Path, source: Path, pictures: list, rate_hz: float, lines: float) -> float:
    camera = {"driver": "replay", "path": source.absolute(), "repeat": round(lines / sum(map(len, pictures))) or 1}
    line = RunningLine(folder, camera | ({"line_rate_hz": rate_hz} if rate_hz else {}), model=model.read_bytes())
    del line.tables["inspection"]["workers"]
    line.save()
    began_s = time.monotonic()
    with line, PlcScan(line.plc_port, period_s=0.1) as plc:
        first = line.wait_for(lambda now: now.position_mm)
        start_s, before, spent, memory_mb = time.monotonic() - began_s, cpu_s(line), Counter(), 0.0
        with suppress(psutil.Error):
            while (now := line.snapshot()) and now.fault is not Fault.SERVICE:
                memory_mb, spent = max(memory_mb, pss_mb(line)), cpu_s(line) - before
                pixels = (now.position_mm - first.position_mm) / 0.2 * pictures[0].shape[1]
                time.sleep(2)
        _, summary = line.finish()
    mpx_s = summary["lines_inspected"] * pictures[0].shape[1] / summary["seconds"] / 1e6
    print(f"{f'{rate_hz:g} lines/s' if rate_hz else 'Unpaced'}: {mpx_s:.0f} MPx/s, {summary}")
    print(f"  first lines after {start_s:.1f} s, PSS at most {memory_mb:.0f} MB, {len(plc.boxes)} boxes read")
    print("  CPU ns per pixel:", ", ".join(f"{role} {1e9 * s / pixels:.2f}" for role, s in spent.most_common()))
    return mpx_s


def as_one_web(pictures: list, folder: Path) -> Path:
    with closing(Recorder(folder, ReplaySettings(path=folder))) as recorder:
        for picture in pictures:
            recorder.add(Frame(picture, 0.0))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--padim", type=Path)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--rates", type=float, nargs="+", default=[12_000, 0])
    parser.add_argument("--endless", action="store_true")
    options = parser.parse_args()
    pictures = read_images(find_images(options.pictures))
    alone = detector_mpx_s(load_detector(read_model(options.model), QUIET), pictures[0], pictures[0].shape[1])
    peer = options.padim and padim_mpx_s(options.padim)
    print(f"The detector alone, one core: {alone:.0f} MPx/s." + (f" PaDiM: {peer:.2f} MPx/s." if peer else ""))
    for rate_hz in options.rates:
        with tempfile.TemporaryDirectory() as name:
            source = as_one_web(pictures, Path(name, "web")) if options.endless else options.pictures
            lines = options.seconds * (rate_hz or 1.7e6 * alone / pictures[0].shape[1])
            mpx_s = run(Path(name), options.model, source, pictures, rate_hz, lines)
        print(f"  {mpx_s / alone:.2f}× the detector on one core" + (f", {mpx_s / peer:.0f}× PaDiM" if peer else ""))


if __name__ == "__main__":
    main()
