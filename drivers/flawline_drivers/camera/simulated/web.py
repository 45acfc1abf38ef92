"""A simulated web, as one camera sees it."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from flawline_drivers.camera.base import CameraContext, Lamp, Pixels
from flawline_drivers.camera.pacing import PacedCamera, SourceSection, SourceSections
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.camera.simulated import layout, synthetic_defects, texture

DEFAULT_LAMPS = (Lamp(0, 0.3), Lamp(55, 0.6))
_FULL_LIGHT = 200.0
_TINTS = {"weave": (0.74, 0.95, 1.3), "leather": (1.35, 0.86, 0.56)}


@dataclass(frozen=True, slots=True)
class PlantedDefect:
    """A defect's box: `x` from the camera's first column, and `y` from the web's first line."""

    x: int
    y: int
    width: int
    height: int
    kind: str


class SimulatedWeb:
    """Pixels are a pure function of position and light, so they do not depend on how the lines are grouped."""

    def __init__(self, settings: SimulatedSettings, lamps: Callable[[], Sequence[Lamp]] | None = None) -> None:
        self.settings = settings
        self.length_lines = sys.maxsize
        if settings.length_m:
            self.length_lines = max(1, round(settings.length_m * 1000 / settings.mm_per_line))
        self._lamps = lamps or (lambda: DEFAULT_LAMPS)
        self._across_mm = settings.offset_mm + (np.arange(settings.width_px) + 0.5) * settings.mm_per_px
        tint = _TINTS[settings.material] if settings.colour else (1.0,)
        self._response = _FULL_LIGHT * np.outer(tint, 1 - settings.falloff * np.linspace(-1, 1, settings.width_px) ** 2)

    def lines(self, first: int, count: int) -> Pixels:
        settings, lamps = self.settings, self._lamps()
        along_mm = (np.arange(first, first + count) + 0.5) * settings.mm_per_line
        light = float(synthetic_defects.irradiance(lamps))
        sideways = sum(lamp.level * math.sin(math.radians(lamp.angle_deg)) for lamp in lamps)
        lit = self._response * light
        planes = np.empty((len(lit), count, settings.width_px), np.uint8)
        texture.draw(
            planes,
            self._across_mm.astype(np.float32),
            along_mm,
            layout.edges(settings, along_mm),
            lit.astype(np.float32),
            round(settings.offset_mm / settings.mm_per_px),
            first,
            settings.material == "leather",
            float(np.clip(sideways / max(light, 1e-6), -3, 3)),
            settings.seed * 0x9E3779B1 % 2**31,
        )
        for defect, box in self._in_view(first, count):
            rows = slice(max(0, box.y - first), box.y + box.height - first)
            columns = slice(box.x, box.x + box.width)
            left_mm = defect.across_mm + layout.drift_mm(settings, defect, along_mm[rows])
            u = (self._across_mm[None, columns] - left_mm[:, None]) / defect.width_mm * 2 - 1
            v = (along_mm[rows, None] - defect.along_mm) / defect.length_mm * 2 - 1
            patch = planes[:, rows, columns].astype(np.float64)
            painted = synthetic_defects.paint(patch, defect, u, v, lamps, lit[:, None, columns])
            planes[:, rows, columns] = np.clip(painted + 0.5, 0, 255)
        pixels: Pixels = cv2.merge(list(planes)) if settings.colour else planes[0]  # type: ignore[assignment]
        return pixels

    def planted(self, first: int, count: int) -> list[PlantedDefect]:
        """The defects that touch these lines, each with its whole box, in order along the web."""
        return sorted((box for _, box in self._in_view(first, count)), key=lambda box: (box.y, box.x))

    def _in_view(self, first: int, count: int) -> Iterator[tuple[layout.DefectPlacement, PlantedDefect]]:
        settings = self.settings
        last = min(first + count, self.length_lines)
        for defect in layout.place_defects(settings, first * settings.mm_per_line, last * settings.mm_per_line):
            drift_mm = layout.drift_mm(settings, defect, defect.along_mm + np.linspace(0, defect.length_mm, 256))
            sides_mm = [defect.across_mm + drift_mm.min(), defect.across_mm + defect.width_mm + drift_mm.max()]
            left, right = np.searchsorted(self._across_mm, sides_mm).tolist()
            top = round(defect.along_mm / settings.mm_per_line)
            bottom = min(round((defect.along_mm + defect.length_mm) / settings.mm_per_line), self.length_lines)
            if left < right and max(top, first) < min(bottom, last):
                yield defect, PlantedDefect(left, top, right - left, bottom - top, defect.kind)


def open_simulated(settings: SimulatedSettings, context: CameraContext) -> PacedCamera:
    web, start = SimulatedWeb(settings, context.lamps), context.resume_line
    web.lines(0, 1)  # compiles the kernels before the clock starts

    def sections() -> SourceSections:
        if start < web.length_lines:
            yield SourceSection(web.length_lines - start, lambda first, count: web.lines(start + first, count))

    return PacedCamera(sections(), settings.line_rate_hz)
