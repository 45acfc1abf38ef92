"""The texture detector's accuracy on the public sets, by the real commands and the sets' own scoring script.

python -m benchmarks.accuracy DATA_DIR SCORE.py [--changes]    # about 3 minutes, or 6 with --changes

DATA_DIR holds the sets in MVTec layout. Each is taught from its train/good alone, with the default settings.
--changes also scores each model on copies of its test pictures with other brightness, speed and place.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from flawline_models.images import find_images, read_image, write_image

ROWS = ("aitex-*", "hku-*", "tilda-c*", "leather")
CLOTH_FROM_COLUMN = 1408
"""The published AUROCs on AITEX leave out what lies left of this, since those methods cannot find the cloth."""

Change = Callable[[Any], Any]
CHANGES: dict[str, tuple[Change, bool]] = {
    "20 % darker": (lambda pixels: cv2.convertScaleAbs(pixels, alpha=0.8), False),
    "20 % lighter": (lambda pixels: cv2.convertScaleAbs(pixels, alpha=1.2), False),
    "15 % shorter": (lambda pixels: cv2.resize(pixels, None, fx=1, fy=0.85), True),
    "15 % longer": (lambda pixels: cv2.resize(pixels, None, fx=1, fy=1.15), True),
    "13 px sideways": (lambda pixels: np.ascontiguousarray(pixels[:, 13:]), True),
}
"""Each change, and whether it moves the masks too."""


def run(*words: object) -> str:
    return subprocess.run([sys.executable, *map(str, words)], capture_output=True, text=True, check=True).stdout


def changed(source: Path, target: Path, change: Change, moves: bool) -> Path:
    for file in find_images(source / "test"):
        write_image(target / file.relative_to(source).with_suffix(".png"), change(read_image(file)))
    for file in find_images(source / "ground_truth"):
        write_image(target / file.relative_to(source), change(read_image(file)) if moves else read_image(file))
    return target


def print_row(name: str, sets: list[Path], work: Path, script: Path) -> None:
    results = [work / f"{folder.name}.jsonl" for folder in sets]
    for folder, result in zip(sets, results, strict=True):
        model, maps = work / f"{folder.name}.flawline", work / f"{folder.name}-maps"
        result.write_text(run("-m", "flawline", "inspect", model, folder / "test", "--json", "--maps", maps))
    total = json.loads(run(script, *results).splitlines()[-1])
    if name.startswith("aitex"):
        total["auroc"] = json.loads(run(script, *results, "--from-column", CLOTH_FROM_COLUMN).splitlines()[-1])["auroc"]
    row = "| {auroc:.3f} | {found} of {defects} | {false_alarms} in {good_images} | {strays} | {boxes} | {iou:.2f} |"
    print(f"| {name}", row.format_map(total), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("script", type=Path)
    parser.add_argument("--changes", action="store_true")
    args = parser.parse_args()
    print("| Sets | AUROC | Found | False alarms | Strays | Boxes | IoU |\n|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for row in ROWS:
            sets = sorted(args.data.glob(row))
            for folder in sets:
                run("-m", "flawline", "teach", folder / "train" / "good", "-o", work / f"{folder.name}.flawline")
            print_row(row, sets, work, args.script)
            for label, (change, moves) in CHANGES.items() if args.changes else ():
                copies = [changed(folder, work / "sets" / folder.name, change, moves) for folder in sets]
                print_row(f"{row}, {label}", copies, work, args.script)


if __name__ == "__main__":
    main()
