"""The texture detector's speed on one core, from raw pixels to boxes, and against PaDiM in the same run.

python -m benchmarks.detector [PADIM.onnx]    # anomalib's PaDiM on ResNet-18, as an ONNX export
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers import padim_mpx_s
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_models.core.strips import Pixels
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector, teach

CASES: dict[str, dict[str, Any]] = {
    "4096 px, 8 bits": {},
    "4096 px, 16 bits": {"bits": 16},
    "4096 px, colour": {"colour": True},
    "4096 px, pictures of 256 lines": {"lines": 256},
    "1024 px, 8 bits": {"width_px": 1024},
    "16384 px, 8 bits": {"width_px": 16384},
}


def mpx_s(inspector: Inspector, pictures: list[Pixels]) -> float:
    """Pixels of context are not counted. The best of several runs, in CPU time."""
    seconds = []
    for _ in range(4):
        began_s = time.thread_time()
        for picture in pictures:
            inspector.inspect(picture)
        seconds.append(time.thread_time() - began_s)
    return sum(picture.shape[0] * picture.shape[1] for picture in pictures) / min(seconds) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("padim", nargs="?", type=Path)
    args = parser.parse_args()
    peer = padim_mpx_s(args.padim) if args.padim else None
    if peer:
        print(f"{'PaDiM':32}{peer:7.2f} MPx/s")
    inspectors = {}
    for colour in (False, True):
        good = SimulatedWeb(SimulatedSettings(colour=colour, defects_per_m=0, seed=1))
        model = teach([good.lines(index * 4096, 512) for index in range(8)], settings={"steps": 200})
        inspectors[colour] = Inspector([load_detector(model)])
    for name, case in CASES.items():
        colour, width_px = case.get("colour", False), case.get("width_px", 4096)
        pixels = SimulatedWeb(SimulatedSettings(colour=colour, width_px=width_px, seed=2)).lines(
            0, (1 << 25) // width_px
        )
        if "bits" in case:
            pixels = pixels.astype(np.uint16) * np.uint16(257)
        speed = mpx_s(inspectors[colour], np.split(pixels, len(pixels) // case.get("lines", len(pixels))))
        print(f"{name:32}{speed:7.0f} MPx/s" + (f"{speed / peer:7.0f} × PaDiM" if peer else ""))


if __name__ == "__main__":
    main()
