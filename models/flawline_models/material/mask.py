"""Where the material lies in a strip, and whether each band can be judged. Any detector can use this.

values = {"material": learn_material(images).model_dump()}    # when teaching
mask = Material(**values["material"]).find_mask(strip)         # when judging, with CONTEXT_LINES of context
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.detector import BandStatus
from flawline_models.core.strips import BAND_LINES, Pixels, Strip
from flawline_models.errors import InputError
from flawline_models.material.blocks import BLOCK_PX, Blocks, measure_blocks

CONTEXT_LINES = 3 * BAND_LINES

_LEVEL_ROOM = 1.7
"""Material may be this many times lighter or darker than it was taught."""
_FLAT_SHARES = (0.2, 0.3, 0.4)
"""Background has less than one of these shares of the material's usual contrast."""
_BLACK, _WHITE = 6.0, 252.0
_SOLID_BLOCKS = 4
"""Material is at least this wide, so a glint on a roller is none."""
_GAP_BLOCKS = 16
"""Between hides, belt is at least this wide. Anything narrower is a hole."""
_MAX_SELVEDGE_BLOCKS = 12
_LOOK_ROOM = np.array((0.33, 1.1, 0.42, 0.7, 0.22, 0.22), np.float32)
"""Material whose looks lie this far outside the taught range, and a third of that range, is plainly another article.
Speed changes the contrasts along the web, so they have more room."""


@dataclass(frozen=True, slots=True)
class MaterialMask:
    band_status: NDArray[np.uint8]
    spans: NDArray[np.int32]
    """These two are as in a Verdict."""
    blocks: Blocks
    """The strip with its context, which the next two also span."""
    like: Flags
    """Blocks that look like the material, each by itself."""
    inside: Flags
    """Blocks to judge: the material without its selvedge. Final for all but the outermost band of context."""
    core: slice
    """The judged bands among the rows of blocks."""

    def judged(self, cell_px: int, strip: Strip) -> Flags:
        """Which cells of the strip's score map are to be judged."""
        inside = self.inside[self.core] & (self.band_status == BandStatus.OK)[:, None]
        centres = np.minimum(np.arange(0, strip.pixels.shape[1], cell_px) + cell_px // 2, strip.pixels.shape[1] - 1)
        cells: Flags = inside.take(centres // BLOCK_PX, 1).repeat(BAND_LINES // cell_px, 0)
        return cells[: -(-strip.lines // cell_px)]


class Material(BaseModel):
    """What tells an article from its background. Background is whatever is unlike it, so it need not be taught."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    darkest: float
    lightest: float
    flattest: float
    """A block within these limits of level and contrast is like the material."""
    low: tuple[float, ...]
    high: tuple[float, ...]
    """The range of a band's looks: its four log contrasts and, in colour, its two tints."""
    selvedge_blocks: int
    has_edges: bool
    belt_level: float | None = None
    """Set where the material comes as separate hides."""

    def find_mask(self, strip: Strip, context_lines: int = CONTEXT_LINES) -> MaterialMask:
        """A detector that sees further asks for more context, and loses more bands beside one that is not judged."""
        above = min(strip.above, context_lines) // BAND_LINES
        lines = (above + strip.bands) * BAND_LINES + context_lines
        blocks = measure_blocks(strip.pixels[strip.above - above * BAND_LINES :][:lines])
        core = slice(above, above + strip.bands)
        like = _like(blocks, self.darkest, self.lightest, self.flattest)
        material, inside = self._locate(like)
        # A sliver between two breaks is too short to tell one article from another.
        strange = self._strange(_looks(blocks, like)) & (len(strip.pixels) >= 2 * BAND_LINES)
        band_status = self._band_status(blocks, like, strange, context_lines // BAND_LINES - 2)[core]
        changes = np.diff(material[core] & (band_status == BandStatus.OK)[:, None], axis=1, prepend=False, append=False)
        bands, places = np.divmod(np.flatnonzero(changes), changes.shape[1])
        places = np.minimum(places * BLOCK_PX, strip.pixels.shape[1])
        spans = np.column_stack([bands[::2], places[::2], places[1::2]]).astype(np.int32)
        return MaterialMask(band_status, spans, blocks, like, inside, core)

    def _strange(self, looks: Floats) -> Flags:
        count = min(looks.shape[1], len(self.low))
        low, high = np.array((self.low[:count], self.high[:count]), np.float32)
        room = _LOOK_ROOM[:count] + (high - low) / 3
        strange: Flags = ((looks[:, :count] < low - room) | (looks[:, :count] > high + room)).any(1)
        return strange

    def _locate(self, like: Flags) -> tuple[Flags, Flags]:
        """The material, and the part of it that is to be judged."""
        if self.belt_level is not None:
            material = _hides(like)
            return material, _erode(_around(material, np.logical_and), 2 * self.selvedge_blocks + 1)
        between = _between(like)
        # An edge counts only where it lasts for three bands: a notch or a stain at the side is for the detector.
        material = _around(between, np.logical_or)
        material[~material.any(1)] = True
        if not self.has_edges:
            material[:, :2] |= material[:, 2:3].any(1, keepdims=True)
            material[:, -2:] |= material[:, -3:-2].any(1, keepdims=True)
        return material, _erode(material, 2 * self.selvedge_blocks + 1)

    def _band_status(self, blocks: Blocks, like: Flags, strange: Flags, spoils: int) -> NDArray[np.uint8]:
        empty = ~_solid(like).any(1)
        band_status = np.where(_lasting(strange & ~empty), BandStatus.WRONG_ARTICLE, BandStatus.OK).astype(np.uint8)
        if empty.any():
            band_status[empty] = self._why_empty(blocks.level[empty], blocks.contrasts[0, empty])
        # What is over within three bands is a defect. What lasts spoils the bands beside it, too.
        lasting = _lasting(band_status > 0)
        if self.belt_level is not None:
            lasting |= band_status == BandStatus.NO_MATERIAL
        band_status[~lasting] = BandStatus.OK
        for _ in range(spoils):
            band_status = np.where(band_status > 0, band_status, _around(band_status, np.maximum))
        return band_status

    def _why_empty(self, levels: Floats, contrasts: Floats) -> NDArray[Any]:
        level = np.median(levels, axis=1)
        belt = np.abs(np.log(level / (self.belt_level or 1e9))) < np.log(_LEVEL_ROOM)
        # Dim cloth before a backlight is a light fault, however much of the view the backlight fills.
        dark = (levels < self.darkest).mean(1) > 0.25
        textured = np.median(contrasts, axis=1) >= 0.6 * self.flattest
        return np.select(
            [belt, dark, level > min(self.lightest, 230), textured],
            [BandStatus.NO_MATERIAL, BandStatus.DARK, BandStatus.SATURATED, BandStatus.WRONG_ARTICLE],
            BandStatus.NO_MATERIAL,
        )


def learn_material(images: Sequence[Pixels]) -> Material:
    """Find the material in each picture by itself, then take the range of its looks."""
    views = [view for view in map(_first_guess, images) if view is not None]
    edged = [view for view in views if not view.material.all()]
    belt = None
    if edged and np.mean([view.is_hides for view in edged]) >= 0.3:
        belt = float(np.median(np.concatenate([view.blocks.level[~view.material] for view in edged])))
        hide = float(np.median(np.concatenate([view.blocks.level[view.material] for view in edged])))
        views = [v for v in views if abs(np.log(v.level / hide)) <= abs(np.log(v.level / belt))]
    if not views:
        raise InputError("These pictures are black, white or blank. Check the light, and take them again.")
    inner = [(view.blocks, _erode(_around(view.material, np.logical_and), 5)) for view in views]
    inner = [(blocks, inside) for blocks, inside in inner if inside.any()] or [(v.blocks, v.material) for v in views]
    levels = np.array([np.quantile(blocks.level[inside], (0.05, 0.95)) for blocks, inside in inner])
    flattest = 0.5 * min(float(np.quantile(blocks.contrasts[0][inside], 0.05)) for blocks, inside in inner)
    if edged:
        behind = np.quantile(np.concatenate([view.blocks.contrasts[0][~view.material] for view in edged]), 0.9)
        flattest = float(np.clip(1.3 * behind, flattest, 1.4 * flattest))
    room = _LEVEL_ROOM if edged else 1.3 * _LEVEL_ROOM
    darkest, lightest = levels[:, 0].min() / room, min(levels[:, 1].max() * room, _WHITE + 2)
    if belt is not None and belt < levels[:, 0].min():
        darkest = max(darkest, np.sqrt(belt * levels[:, 0].min()))
    elif belt is not None and belt > levels[:, 1].max():
        lightest = min(lightest, np.sqrt(belt * levels[:, 1].max()))
    likes = [_like(blocks, darkest, lightest, flattest) for blocks, _ in inner]
    each = [_looks(blocks, like)[like.any(1)] for (blocks, _), like in zip(inner, likes, strict=True)]
    count = min(part.shape[1] for part in each)
    looks = np.concatenate([part[:, :count] for part in each])
    low, high = np.quantile(looks, (0.01, 0.99), axis=0).tolist()
    return Material(
        darkest=darkest,
        lightest=lightest,
        flattest=flattest,
        low=low,
        high=high,
        selvedge_blocks=1 if belt is not None else _selvedge(edged, darkest, lightest, flattest),
        has_edges=bool(edged),
        belt_level=belt,
    )


@dataclass(frozen=True)
class _FirstGuess:
    blocks: Blocks
    material: Flags
    level: float
    is_hides: bool


def _first_guess(pixels: Pixels) -> _FirstGuess | None:
    """The material is taken to be what holds most of the picture's detail, with more weight on the middle."""
    blocks = measure_blocks(pixels)
    blocks = replace(blocks, grey=blocks.grey[:0].copy())
    level, contrast = blocks.level, blocks.contrasts[0]
    middle = np.sin(np.pi * (np.arange(level.shape[1]) + 0.5) / level.shape[1])
    weights = middle * contrast * level * ((level > _BLACK) & (level < _WHITE) & (contrast * level > 0.05))
    if not weights.any():
        return None
    usual, detail = (float(np.quantile(v, 0.5, weights=weights, method="inverted_cdf")) for v in (level, contrast))
    # A lens's soft corners fade gradually, while an edge is a step: cut where the fewest blocks lie.
    flat = min(_FLAT_SHARES, key=lambda share: np.count_nonzero(np.abs(np.log(contrast / (share * detail))) < 0.2))
    like = _like(blocks, usual / _LEVEL_ROOM, usual * _LEVEL_ROOM, flat * detail)
    between = _between(like)
    filled = between.any(1)
    # The dark squares of a check come and go at the picture's side. Background stays there.
    stays = min(between[:, 0].mean(), between[:, -1].mean()) <= 0.2
    gaps = np.convolve(~filled, np.ones(6), "full").max() >= 6
    if not filled.any() or not (stays or gaps):
        return _FirstGuess(blocks, np.ones_like(like), usual, False)
    steps = np.abs(np.diff(between.sum(1)))
    is_hides = bool(
        gaps or (len(steps) and np.mean(steps >= 2) > 0.3 and np.ptp(between.sum(1)) > _MAX_SELVEDGE_BLOCKS)
    )
    return _FirstGuess(blocks, _hides(like) if is_hides else between, usual, is_hides)


def _selvedge(views: Sequence[_FirstGuess], darkest: float, lightest: float, flattest: float) -> int:
    """How many blocks from the edge the material still looks unlike its inner part."""
    reach, profiles = 2 * _MAX_SELVEDGE_BLOCKS, []
    for view in views:
        looks = np.log(np.concatenate([view.blocks.level[None], view.blocks.contrasts]))
        between = _around(_between(_like(view.blocks, darkest, lightest, flattest)), np.logical_or)
        for side in (slice(None), slice(None, None, -1)):
            for band, edge in enumerate(between[:, side].argmax(1)):
                if edge > 0 and between[band].sum() >= 2 * reach:
                    profiles.append(looks[:, band, side][:, edge : edge + reach])
    if not profiles:
        return 4
    stack = np.array(profiles)
    apart = np.abs(stack - np.median(stack[..., _MAX_SELVEDGE_BLOCKS:], axis=2, keepdims=True))
    typical = np.quantile(apart, 0.8, axis=0)
    usual = np.median(typical[:, _MAX_SELVEDGE_BLOCKS:], axis=1, keepdims=True)
    unusual = (typical > 2 * usual + 0.04).any(0)[:_MAX_SELVEDGE_BLOCKS]
    return int(np.flatnonzero(unusual).max(initial=0)) + 2


def _like(blocks: Blocks, darkest: float, lightest: float, flattest: float) -> Flags:
    like: Flags = (blocks.level >= darkest) & (blocks.level <= lightest) & (blocks.contrasts[0] >= flattest)
    return like


def _looks(blocks: Blocks, like: Flags) -> Floats:
    """Each band's log contrasts and tints: the median over the blocks that are like the material."""
    planes = blocks.contrasts if blocks.tints is None else np.concatenate([blocks.contrasts, blocks.tints])
    ordered = np.sort(np.where(like, planes, np.float32(1e3)), axis=2)
    looks: Floats = np.log(ordered[:, np.arange(len(like)), like.sum(1) // 2]).T
    return looks


def _around(values: NDArray[Any], combine: np.ufunc) -> NDArray[Any]:
    """Each band's value combined with those of the bands before and after it."""
    result = values.copy()
    combine(result[1:], values[:-1], out=result[1:])
    combine(result[:-1], values[1:], out=result[:-1])
    return result


def _lasting(flags: Flags) -> Flags:
    """The flags that hold for three bands in a row."""
    return _around(_around(flags, np.logical_and), np.logical_or)


def _erode(flags: Flags, blocks: int) -> Flags:
    """Across the web only, and not from the picture's sides."""
    return cv2.erode(flags.view(np.uint8), np.ones((1, blocks), np.uint8)).view(np.bool_)


def _runs_of(flags: Flags, blocks: int) -> Flags:
    """The runs that are at least `blocks` long, or as long as the picture is wide."""
    blocks = min(blocks, flags.shape[1])
    kernel = np.ones((1, blocks), np.uint8)
    starts = cv2.erode(flags.view(np.uint8), kernel, anchor=(0, 0), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return cv2.dilate(starts, kernel, anchor=(blocks - 1, 0)).view(np.bool_)


def _solid(like: Flags) -> Flags:
    return _runs_of(like, _SOLID_BLOCKS)


def _between(like: Flags) -> Flags:
    """In each band, the stretch with the most solid material in it. A block of material makes up for three of none."""
    solid = _solid(like)
    gains = np.where(solid, 3, -1)
    sums = gains.cumsum(1)
    before = sums - gains
    last = (sums - np.minimum.accumulate(before, 1)).argmax(1)[:, None]
    places = np.arange(like.shape[1])
    first = np.where(places <= last, before, len(places) * 4).argmin(1)[:, None]
    between: Flags = (first <= places) & (places <= last) & solid.any(1, keepdims=True)
    return between


def _hides(like: Flags) -> Flags:
    solid = _solid(like)
    between = np.logical_or.accumulate(solid, 1) & np.logical_or.accumulate(solid[:, ::-1], 1)[:, ::-1]
    return between & ~_runs_of(~solid, _GAP_BLOCKS)
