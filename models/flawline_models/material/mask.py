"""Where the material lies in a strip, and whether each band can be judged. Every detector starts with this."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.detector import BandStatus
from flawline_models.core.overview import BLOCK_PX
from flawline_models.core.strips import BAND_LINES, Strip
from flawline_models.material import camera_faults, likeness, runs
from flawline_models.material.blocks import Blocks, measure_blocks
from flawline_models.material.description import LEVEL_ROOM, Material
from flawline_models.material.edges import Edges, find_edges

CONTEXT_LINES = 3 * BAND_LINES

_BELT_BLOCKS, _FAINT_BELT_BLOCKS = 6, 16
"""Belt between leather is at least this wide, or that wide if only its flatness shows it. Less is for the detector."""
_GLARING_LEVEL = 230
_ORDINARY_ROOM = 1.1
"""Times the spread of the taught levels."""


@dataclass(frozen=True, slots=True)
class MaterialMask:
    """Its arrays have a row for each band of the strip with its context."""

    material: Material
    blocks: Blocks
    like: Flags
    """Blocks that look like the material, each by itself."""
    tone: NDArray[np.int8]
    """-1 for a block that is too dark to be the material, and 1 for one that is too light."""
    present: Flags
    """Where the material lies, with its flaws."""
    inside: Flags
    """Blocks for the detector: the material without its selvedge. Final for all but the outermost band of context."""
    edges: Edges
    pattern: Floats
    strangeness: Floats
    statuses: NDArray[np.uint8]
    """Final for the judged bands alone."""
    core: slice
    """The judged bands."""

    @property
    def band_status(self) -> NDArray[np.uint8]:
        return self.statuses[self.core]

    @property
    def judged_bands(self) -> Flags:
        flags: Flags = (self.band_status == BandStatus.OK) | (self.band_status == BandStatus.WRONG_ARTICLE)
        return flags

    @property
    def ordinary(self) -> Flags:
        """The blocks to take a local baseline from: those like the material, less wide areas of another level."""
        if self.material.levels is None or self.material.has_pattern:
            return self.like
        shares, room = self.blocks.level / self.edges.cloth_level[:, None], _ORDINARY_ROOM * self.material.spread
        return self.like & ~runs.solid(((shares > room) | (shares < 1 / room)) & self.present)

    def judged(self, cell_px: int, strip: Strip) -> Flags:
        """Which cells of the strip's score map are to be judged."""
        # A detector's sums along lines would take the rounded end of a hide for a flaw.
        inside = runs.around(self.inside, np.logical_and) if self.material.expectation.hides else self.inside
        inside = inside[self.core] & self.judged_bands[:, None]
        centres = np.minimum(np.arange(0, strip.pixels.shape[1], cell_px) + cell_px // 2, strip.pixels.shape[1] - 1)
        cells: Flags = inside.take(centres // BLOCK_PX, 1).repeat(BAND_LINES // cell_px, 0)
        return cells[: -(-strip.lines // cell_px)]

    def level_near(self, band: int) -> float:
        """The material's level around a band, which a flaw across that whole band does not change."""
        levels = sorted(each for each in self.edges.cloth_level[max(0, band - 3) : band + 4].tolist() if each > 0)
        return levels[len(levels) // 2] if levels else self.material.expectation.level

    def spans(self, width_px: int) -> NDArray[np.int32]:
        """As in a Verdict."""
        spans = runs.list_runs(self.present[self.core] & self.judged_bands[:, None])
        spans[:, 1:] = np.minimum(spans[:, 1:] * BLOCK_PX, width_px)
        return spans

    def narrowed(self, skip: int, bands: int) -> MaterialMask:
        """The same for only some of the judged bands."""
        return replace(self, core=slice(self.core.start + skip, self.core.start + skip + bands))


def find_mask(material: Material, strip: Strip, context_lines: int = CONTEXT_LINES) -> MaterialMask:
    """A detector that sees further asks for more context, and loses more bands beside one that is not judged."""
    above = min(strip.above, context_lines) // BAND_LINES
    lines = (above + strip.bands) * BAND_LINES + context_lines
    blocks = measure_blocks(strip.pixels[strip.above - above * BAND_LINES :][:lines])
    like, tone = likeness.like_material(blocks, material)
    if material.belt_level is None:
        present = runs.between_edges(like)
        inside = _inside_cloth(present, material)
    else:
        present = _hides(blocks.level, like, tone, material, material.belt_level)
        inside = runs.erode(runs.around(present, np.logical_and), 2 * material.selvedge_blocks + 1)
    edges = find_edges(blocks, like, present)
    np.minimum(edges.edges_px, strip.pixels.shape[1], out=edges.edges_px)
    pattern = likeness.pattern(blocks, like & runs.erode(present, 2 * material.selvedge_blocks + 1))
    strangeness = likeness.strangeness(likeness.looks(blocks, like), material)
    # A sliver between two breaks is too short to tell one article from another.
    other = (strangeness >= 1) & (len(strip.pixels) >= 2 * BAND_LINES)
    empty = ~np.asarray(present.any(1))
    statuses = _statuses(material, blocks, edges, empty, other, context_lines // BAND_LINES - 2)
    core = slice(above, above + strip.bands)
    return MaterialMask(material, blocks, like, tone, present, inside, edges, pattern, strangeness, statuses, core)


def _inside_cloth(present: Flags, material: Material) -> Flags:
    # An edge counts only where it lasts for three bands: a notch or a stain at the side is for the detector.
    cloth = runs.around(present, np.logical_or)
    cloth[~cloth.any(1)] = True
    if not material.has_edges:
        cloth[:, :2] |= cloth[:, 2:3].any(1, keepdims=True)
        cloth[:, -2:] |= cloth[:, -3:-2].any(1, keepdims=True)
    return runs.erode(cloth, 2 * material.selvedge_blocks + 1)


def _hides(level: Floats, like: Flags, tone: NDArray[np.int8], material: Material, belt_level: float) -> Flags:
    """Leather with all that is joined to it and is not belt; and whatever else is wide and lies on the belt."""
    leather = runs.solid(like)
    if material.darkest <= belt_level <= material.lightest:
        return runs.hull(leather) & ~runs.runs_of(~leather, _FAINT_BELT_BLOCKS)
    belt = level < belt_level * LEVEL_ROOM if belt_level < material.darkest else level > belt_level / LEVEL_ROOM
    belt &= tone != 0
    wide = runs.runs_of(~belt, _FAINT_BELT_BLOCKS) & runs.solid(belt).any(1, keepdims=True)
    hides = runs.runs_touching(~belt, leather | wide)
    return runs.hull(hides) & ~runs.runs_of(~hides, _BELT_BLOCKS)


def _statuses(
    material: Material, blocks: Blocks, edges: Edges, empty: Flags, other: Flags, margin_bands: int
) -> NDArray[np.uint8]:
    """What is over within three bands is a flaw. A fault of the camera also spoils `margin_bands` on each side."""
    hides = material.belt_level is not None
    causes = camera_faults.level_changes(blocks.level, blocks.contrasts[0], edges.edges_px, material.least_step, hides)
    blind = np.zeros(len(empty), np.uint8)
    if empty.any():
        blind[empty] = _why_empty(material, blocks.level[empty], blocks.contrasts[0, empty])
        blind[~runs.lasting(empty) & ~(hides & (blind == BandStatus.NO_MATERIAL))] = BandStatus.OK
        blind[(blind > 0) & (causes == camera_faults.CLOTH_ENDS)] = BandStatus.NO_MATERIAL
    lost = camera_faults.lost_packets(blocks.grey, edges.edges_px)
    blind[(blind == 0) & (causes == camera_faults.LIGHT) & ~runs.around(lost, np.logical_or)] = BandStatus.LIGHT_STEP
    blind[lost] = BandStatus.LOST_PACKETS
    # Belt spoils nothing, and nor does a flaw in the cloth that leaves nothing like it.
    is_flaw = empty & (causes == camera_faults.CLOTH)
    for _ in range(margin_bands):
        is_flaw = runs.around(is_flaw, np.logical_or)
    is_belt = hides & (blind == BandStatus.NO_MATERIAL)
    spoiling = np.where(is_belt | (is_flaw & (blind < BandStatus.LIGHT_STEP)), 0, blind)
    strange = runs.lasting(other & ~np.isnan(edges.cloth_level))
    for _ in range(margin_bands):
        spoiling = np.where(spoiling > 0, spoiling, runs.around(spoiling, np.maximum))
        strange = runs.around(strange, np.logical_or)
    statuses = np.select([blind > 0, spoiling > 0, strange], [blind, spoiling, BandStatus.WRONG_ARTICLE], BandStatus.OK)
    return statuses.astype(np.uint8)


def _why_empty(material: Material, levels: Floats, contrasts: Floats) -> NDArray[Any]:
    level = np.median(levels, axis=1)
    belt = np.abs(np.log(level / (material.belt_level or 1e9))) < np.log(LEVEL_ROOM)
    # Dim cloth before a backlight is a light fault, however much of the view the backlight fills.
    dark = (levels < material.darkest).mean(1) > 0.25
    textured = np.median(contrasts, axis=1) >= 0.6 * material.flattest
    return np.select(
        [belt, dark, level > min(material.lightest, _GLARING_LEVEL), textured],
        [BandStatus.NO_MATERIAL, BandStatus.DARK, BandStatus.SATURATED, BandStatus.WRONG_ARTICLE],
        BandStatus.NO_MATERIAL,
    )
