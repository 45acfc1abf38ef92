"""Learning from pictures of good material what tells it from its background, and how much it varies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.arrays import Flags
from flawline_models.core.strips import Pixels
from flawline_models.errors import InputError
from flawline_models.material import likeness
from flawline_models.material.blocks import Blocks, measure_blocks
from flawline_models.material.description import EDGELESS_LEVEL_ROOM, LEVEL_ROOM, LIGHTEST, Material
from flawline_models.material.edges import MAX_SELVEDGE_BLOCKS
from flawline_models.material.likeness import within_limits
from flawline_models.material.runs import around, between_edges, erode, hull, list_runs, runs_of, solid
from flawline_models.material.variation import learn_variation

_FLAT_SHARES = (0.2, 0.3, 0.4)
"""Background has less than one of these shares of the material's usual contrast."""
_BLACK, _WHITE = 3.0, 252.0
_BELT_BLOCKS = 16
_LEAST_HIDE_SHARE = 0.2
"""Of the picture's width."""


def learn_material(images: Sequence[Pixels]) -> Material:
    return learn_variation(_learn_limits(images), images)


def _learn_limits(images: Sequence[Pixels]) -> Material:
    """Find the material in each picture by itself, then take the range of its looks."""
    guesses = [guess for guess in map(_first_guess, images) if guess is not None]
    edged = [guess for guess in guesses if not guess.material.all()]
    belt = None
    if edged and np.mean([guess.is_hides for guess in edged]) >= 0.3:
        belt = float(np.median(np.concatenate([guess.blocks.level[~guess.material] for guess in edged])))
        hide = float(np.median(np.concatenate([guess.blocks.level[guess.material] for guess in edged])))
        guesses = [v for v in guesses if abs(np.log(v.level / hide)) <= abs(np.log(v.level / belt))]
    if not guesses:
        raise InputError("These pictures are black, white or blank. Check the light, and take them again.")
    inner = [(guess.blocks, erode(around(guess.material, np.logical_and), 5)) for guess in guesses]
    inner = [(blocks, inside) for blocks, inside in inner if inside.any()] or [(v.blocks, v.material) for v in guesses]
    levels = np.array([np.quantile(blocks.level[inside], (0.05, 0.95)) for blocks, inside in inner])
    flattest = 0.5 * min(float(np.quantile(blocks.contrasts[0][inside], 0.05)) for blocks, inside in inner)
    if edged:
        behind = np.quantile(np.concatenate([guess.blocks.contrasts[0][~guess.material] for guess in edged]), 0.9)
        flattest = float(np.clip(1.3 * behind, flattest, 1.4 * flattest))
    room = LEVEL_ROOM if edged else EDGELESS_LEVEL_ROOM
    darkest, lightest = levels[:, 0].min() / room, min(levels[:, 1].max() * room, LIGHTEST)
    if belt is not None and belt < levels[:, 0].min():
        darkest = max(darkest, np.sqrt(belt * levels[:, 0].min()))
    elif belt is not None and belt > levels[:, 1].max():
        lightest = min(lightest, np.sqrt(belt * levels[:, 1].max()))
    likes = [within_limits(blocks, darkest, lightest, flattest) for blocks, _ in inner]
    each = [likeness.looks(blocks, like)[like.any(1)] for (blocks, _), like in zip(inner, likes, strict=True)]
    count = min(part.shape[1] for part in each)
    looks = np.concatenate([part[:, :count] for part in each])
    low, high = np.quantile(looks, (0.01, 0.99), axis=0).tolist()
    return Material(
        darkest=darkest,
        lightest=lightest,
        flattest=flattest,
        low=low,
        high=high,
        selvedge_blocks=1 if belt is not None else _selvedge_blocks(edged, darkest, lightest, flattest),
        has_edges=bool(edged),
        belt_level=belt,
        levels=(levels[:, 0].min(), levels[:, 1].max()),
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
    blocks = replace(blocks, grey=blocks.grey[:0].copy(), bins=blocks.bins[:0].copy())
    level, contrast = blocks.level, blocks.contrasts[0]
    middle = np.sin(np.pi * (np.arange(level.shape[1]) + 0.5) / level.shape[1])
    weights = middle * contrast * level * ((level > _BLACK) & (level < _WHITE) & (contrast * level > 0.05))
    if not weights.any():
        return None
    guess = _guess_from(blocks, weights)
    # Motifs on a smooth ground hold all the detail, but they are far too small to be hides.
    if guess.is_hides and np.ptp(list_runs(guess.material)[:, 1:], axis=1).max() < _LEAST_HIDE_SHARE * level.shape[1]:
        return _guess_from(blocks, middle * (weights > 0), may_be_hides=False)
    return guess


def _guess_from(blocks: Blocks, weights: NDArray[np.floating[Any]], *, may_be_hides: bool = True) -> _FirstGuess:
    level, contrast = blocks.level, blocks.contrasts[0]
    usual, detail = (float(np.quantile(v, 0.5, weights=weights, method="inverted_cdf")) for v in (level, contrast))
    # A lens's soft corners fade gradually, while an edge is a step: cut where the fewest blocks lie.
    flat = min(_FLAT_SHARES, key=lambda share: np.count_nonzero(np.abs(np.log(contrast / (share * detail))) < 0.2))
    like = within_limits(blocks, usual / LEVEL_ROOM, usual * LEVEL_ROOM, flat * detail)
    between = between_edges(like)
    filled = between.any(1)
    # The dark squares of a check come and go at the picture's side. Background stays there.
    stays = min(between[:, 0].mean(), between[:, -1].mean()) <= 0.2
    gaps = np.convolve(~filled, np.ones(6), "full").max() >= 6
    if not filled.any() or not (stays or gaps):
        return _FirstGuess(blocks, np.ones_like(like), usual, False)
    steps = np.abs(np.diff(between.sum(1)))
    is_hides = may_be_hides and bool(
        gaps or (len(steps) and np.mean(steps >= 2) > 0.3 and np.ptp(between.sum(1)) > MAX_SELVEDGE_BLOCKS)
    )
    return _FirstGuess(
        blocks, hull(solid(like)) & ~runs_of(~solid(like), _BELT_BLOCKS) if is_hides else between, usual, is_hides
    )


def _selvedge_blocks(guesses: Sequence[_FirstGuess], darkest: float, lightest: float, flattest: float) -> int:
    """How many blocks from the edge the material still looks unlike its inner part."""
    reach, profiles = 2 * MAX_SELVEDGE_BLOCKS, []
    for guess in guesses:
        looks = np.log(np.concatenate([guess.blocks.level[None], guess.blocks.contrasts]))
        between = around(between_edges(within_limits(guess.blocks, darkest, lightest, flattest)), np.logical_or)
        for side in (slice(None), slice(None, None, -1)):
            for band, edge in enumerate(between[:, side].argmax(1)):
                if edge > 0 and between[band].sum() >= 2 * reach:
                    profiles.append(looks[:, band, side][:, edge : edge + reach])
    if not profiles:
        return 4
    stack = np.array(profiles)
    apart = np.abs(stack - np.median(stack[..., MAX_SELVEDGE_BLOCKS:], axis=2, keepdims=True))
    typical = np.quantile(apart, 0.8, axis=0)
    usual = np.median(typical[:, MAX_SELVEDGE_BLOCKS:], axis=1, keepdims=True)
    unusual = (typical > 2 * usual + 0.04).any(0)[:MAX_SELVEDGE_BLOCKS]
    return int(np.flatnonzero(unusual).max(initial=0)) + 2
