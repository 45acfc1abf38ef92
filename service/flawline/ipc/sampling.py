"""Taking pictures of a stretch of web from a running line."""

import math
import time
from collections.abc import Sequence

from flawline.config import LineConfig
from flawline.errors import LineError
from flawline.ipc.client import ask
from flawline.ipc.frame_tap import WebSection, read_sections
from flawline_models.core.strips import Pixels
from flawline_models.method import Progress

SECTION_LINES = 512
MAX_PIXELS = 200e6
MIN_LINES = 64
PATIENCE_S = 30.0


def sample_web(config: LineConfig, cameras: Sequence[int], length_mm: float, progress: Progress) -> list[Pixels]:
    """Pieces of the next `length_mm` and of nothing beyond it. A long or fast stretch is sampled at even steps."""
    start_mm = _position_mm(config)
    sections: list[Pixels] = []
    taken = 0
    while (passed_mm := _position_mm(config) - start_mm) < length_mm:
        progress("Watching", passed_mm / length_mm)
        if taken > MAX_PIXELS * passed_mm / length_mm:
            time.sleep(0.05)
            continue
        for index in cameras:
            pitch_mm = config.cameras[index].mm_per_line
            for section in read_sections(config, index, SECTION_LINES, patience_s=PATIENCE_S):
                if len(pixels := _before(section, start_mm + length_mm, pitch_mm)) >= MIN_LINES:
                    sections.append(pixels)
                    taken += pixels.shape[0] * pixels.shape[1]
    progress("Watching", 1.0)
    if not sections:
        raise LineError(f"{length_mm / 1000:g} m passed too quickly to take pictures of. Give more --metres.")
    return sections


def _position_mm(config: LineConfig) -> float:
    now = ask(config)
    return now.roll_start_mm + now.position_mm


def _before(section: WebSection, end_mm: float, pitch_mm: float) -> Pixels:
    return section.pixels[: max(0, math.floor((end_mm - section.position_mm) / pitch_mm))]
