"""A detector built from a mapper: anything that computes score maps of a picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.detector import Verdict
from flawline_models.core.findings import findings_from_map
from flawline_models.core.strips import BAND_LINES, Pixels, Strip
from flawline_models.material.description import Material
from flawline_models.material.mask import CONTEXT_LINES, MaterialMask, find_mask
from flawline_models.material.verdict import complete_verdict
from flawline_models.method import ModelData, Progress, Runtime


class Mapper(Protocol):
    @property
    def cell_px(self) -> int: ...

    @property
    def reach_lines(self) -> int:
        """Whole bands. A band's maps depend on no line further from it."""

    def maps(self, pixels: Pixels, judged: Flags, first_line: int) -> Floats:
        """A plane of cells for each channel, higher where the picture is unusual. NaN in the first means not judged.

        `judged` says which cells are material. The picture starts `first_line` lines after the last break.
        """


@dataclass(frozen=True, slots=True)
class StripMaps:
    """A strip's maps, with a margin of whole bands on each side."""

    maps: Floats
    judged: Flags
    mask: MaterialMask
    wide: Strip
    rows: slice
    """The strip's own rows of cells."""


def map_strip(mapper: Mapper, material: Material, strip: Strip) -> StripMaps:
    above = min(strip.above, mapper.reach_lines) // BAND_LINES * BAND_LINES
    lines = above + strip.lines + min(strip.below, mapper.reach_lines)
    wide = Strip(strip.pixels, strip.above - above, lines, strip.first_line - above).with_context(CONTEXT_LINES)
    mask = find_mask(material, wide)
    judged = mask.judged(mapper.cell_px, wide)
    rows = slice(above // mapper.cell_px, -(-(above + strip.lines) // mapper.cell_px))
    return StripMaps(mapper.maps(wide.core, judged, wide.first_line), judged, mask, wide, rows)


class MappedDetector:
    """A cell's score is its highest channel, in units of that channel's threshold."""

    join_px = (24, 24)

    def __init__(self, mapper: Mapper, data: ModelData, runtime: Runtime, floor: float = 0.8) -> None:
        """A cell that scores `floor` extends a defect that it touches."""
        self._mapper, self._material, self._floor = mapper, Material(**data.values["material"]), floor
        self._sensitivity = runtime.sensitivity
        self._gains = (runtime.sensitivity / data.arrays["thresholds"]).astype(np.float32)
        self.context_lines = mapper.reach_lines + CONTEXT_LINES

    def judge(self, strip: Strip) -> Verdict:
        mapped = map_strip(self._mapper, self._material, strip)
        scores = mapped.maps[0] * self._gains[0]
        for plane, gain in zip(mapped.maps[1:], self._gains[1:], strict=True):
            np.maximum(scores, plane * gain, out=scores)
        scores[~mapped.judged] = np.nan
        findings = findings_from_map(self._map_for_boxes(scores)[mapped.rows], self._mapper.cell_px, strip, self._floor)
        mask = mapped.mask.narrowed((strip.first_line - mapped.wide.first_line) // BAND_LINES, strip.bands)
        shown = self._map_for_caller(scores, mapped.wide.first_line)[mapped.rows]
        return complete_verdict(findings, shown, self._mapper.cell_px, mask, strip, self._sensitivity)

    def _map_for_boxes(self, scores: Floats) -> Floats:
        """The map that boxes are drawn on."""
        return scores

    def _map_for_caller(self, scores: Floats, first_line: int) -> Floats:
        """The map that the caller gets."""
        return scores


def good_maps(
    mapper: Mapper, material: Material, strips: Sequence[Strip], progress: Progress, stage: str = "Calibrating"
) -> Iterator[tuple[Floats, Flags]]:
    """Each strip's maps and judged cells, by the path that the line takes."""
    for done, strip in enumerate(strips, 1):
        mapped = map_strip(mapper, material, strip)
        yield mapped.maps[:, mapped.rows], mapped.judged[mapped.rows] & ~np.isnan(mapped.maps[0, mapped.rows])
        progress(stage, done / len(strips))


def model_data(material: Material, thresholds: Floats, values: dict[str, Any], **arrays: Floats) -> ModelData:
    """The data that a MappedDetector reads, with its mapper's own values and arrays."""
    return ModelData({"material": material.model_dump(), **values}, {"thresholds": thresholds, **arrays})
