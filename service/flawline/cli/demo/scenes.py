"""What the demo teaches on, what it runs, and where the defects really are."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_models.core.strips import Pixels
from flawline_models.images import find_images, read_image, read_images, to_grey

MM_PER_PX = 0.2
PIXEL_RATE_HZ = 20e6
_NEAR_PX = 16


class KnownDefect(NamedTuple):
    """A defect that is really there, in pixels."""

    x: float
    y: float
    width: float
    height: float
    kind: str

    def touches(self, defect: dict[str, Any]) -> bool:
        x, y, width, height = (
            float(defect[key]) / MM_PER_PX for key in ("across_mm", "along_mm", "width_mm", "length_mm")
        )
        return (
            max(x - self.x - self.width, self.x - x - width, y - self.y - self.height, self.y - y - height) <= _NEAR_PX
        )


@dataclass(frozen=True)
class Scene:
    good: list[Pixels]
    camera: dict[str, object]
    """The camera's table in the line config."""
    width_px: int
    known: list[KnownDefect] | None
    """None where nobody has marked the defects."""


def simulated_scene(seconds: float) -> Scene:
    cloth: dict[str, Any] = {"driver": "simulated", "width_px": 2048, "edges_mm": [14, 396]}
    rate_hz = 5000
    camera = cloth | {"line_rate_hz": rate_hz, "length_m": seconds * rate_hz * MM_PER_PX / 1000, "seed": 2}
    sample = SimulatedWeb(SimulatedSettings(**cloth, defects_per_m=0, seed=1))
    web = SimulatedWeb(SimulatedSettings(**camera))
    planted = [KnownDefect(p.x, p.y, p.width, p.height, p.kind) for p in web.planted(0, round(seconds * rate_hz))]
    return Scene([sample.lines(index * 8192, 512) for index in range(12)], camera, 2048, planted)


def replayed_scene(folder: Path, seconds: float) -> Scene:
    """With train/good and test in the folder, it teaches on one and replays the other. Otherwise all serve as both."""
    is_set = (folder / "train" / "good").is_dir() and (folder / "test").is_dir()
    good = read_images(find_images(folder / "train" / "good" if is_set else folder))
    played = folder / "test" if is_set else folder
    known, lines = [], 0
    for file in find_images(played):
        if (mask := folder / "ground_truth" / file.parent.name / f"{file.stem}_mask.png").exists():
            x, y, width, height = cv2.boundingRect((to_grey(read_image(mask)) > 0).astype("uint8"))
            known.append(KnownDefect(x, lines + y, width, height, file.parent.name))
        lines += len(read_image(file))
    width_px = good[0].shape[1]
    rate_hz = min(5000, PIXEL_RATE_HZ / width_px)
    repeat = max(1, round(seconds * rate_hz / lines))
    camera = {"driver": "replay", "path": str(played.absolute()), "repeat": repeat, "line_rate_hz": math.ceil(rate_hz)}
    every_pass = [defect._replace(y=defect.y + turn * lines) for turn in range(repeat) for defect in known]
    return Scene(good, camera, width_px, every_pass if known else None)
