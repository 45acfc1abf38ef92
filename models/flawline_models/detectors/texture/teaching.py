"""From pictures of good material to a lesson."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from flawline_models.calibration.samples import cut_strips, pick_sample
from flawline_models.core.arrays import Floats
from flawline_models.core.strips import Pixels, Strip
from flawline_models.detectors.texture.calibration import Peaks
from flawline_models.detectors.texture.channels import SCALED, SWEEPS, respond
from flawline_models.detectors.texture.detector import Article
from flawline_models.detectors.texture.filters import Spectra
from flawline_models.detectors.texture.network import TextureNetwork, to_onnx
from flawline_models.detectors.texture.normal import BAND_CELLS, CELL_PX
from flawline_models.detectors.texture.painting import Painter, Swatch
from flawline_models.detectors.texture.planes import CONTEXT_LINES, Limits
from flawline_models.detectors.texture.settings import TextureSettings
from flawline_models.detectors.texture.viewing import Viewer, weigh
from flawline_models.errors import InputError
from flawline_models.material.mask import Material, learn_material
from flawline_models.method import FitResult, ModelData, Progress, Scale
from flawline_models.networks.layers import Weights

T = TypeVar("T")

_MOST_PIXELS = 150e6
"""More material than this is sampled evenly."""
_LEARNING_PIXELS = 8e6
_LEAST_CELLS = 500
_PIECE_CELLS = 64
_RATE = 4e-3
_SPEEDS = (1.0, 0.87, 1.15)
"""Filters and network learn from the material stretched along the web by each of these."""


class Piece(NamedTuple):
    """Columns of cells in one of the strips."""

    strip: int
    left: int
    right: int


def teach_article(images: Sequence[Pixels], settings: TextureSettings, scale: Scale, progress: Progress) -> FitResult:
    random = np.random.default_rng(settings.seed)
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    material = learn_material(images)
    strips = [strip for image in images for strip in cut_strips(image, CONTEXT_LINES)]
    strip_pixels = float(np.mean([strip.lines * strip.pixels.shape[1] for strip in strips]))
    strips = _evenly(strips, _MOST_PIXELS / strip_pixels)
    strips, limits, pieces = _look_over(strips, material, progress)
    # Every fourth piece, at least, is left for the thresholds alone.
    pieces = [piece for index, piece in enumerate(pieces) if (index + index // 4) % 4 != 3]
    area = np.mean([(piece.right - piece.left) * CELL_PX * strips[piece.strip].lines for piece in pieces])
    pieces = _evenly(pieces, _LEARNING_PIXELS / area)

    viewer, spectra, swatches = Viewer(material, limits), Spectra(), []
    for index in sorted({piece.strip for piece in pieces}):
        for speed in _SPEEDS:
            planes = viewer.view(_stretched(strips[index], speed)).planes
            for _, left, right in (piece for piece in pieces if piece.strip == index):
                spectra.add(planes, left, right)
                swatches.append(Swatch.of(planes, left, right))
        progress("Measuring", index / len(strips))
    progress("Measuring", 1.0)
    taught = spectra.filters() | {"level_spread": np.array([max(0.005, spectra.spread("level16"))], np.float32)}
    graph = to_onnx(
        _train([swatch for swatch in swatches if np.isfinite(swatch.detail).any()], settings, random, progress)
    )
    network = TextureNetwork(graph, "cpu")
    taught |= _sweep_gains(_evenly(strips, _LEARNING_PIXELS / strip_pixels), viewer, taught)
    taught |= _usual_sizes(strips, viewer, network, taught)

    peaks = Peaks()
    for index, strip in enumerate(strips):
        view = viewer.view(strip)
        unseen = np.ones(view.judged.shape[1], np.bool_)
        for _, left, right in (piece for piece in pieces if piece.strip == index):
            unseen[left:right] = False
        peaks.add(view, weigh(view.planes, network, taught), unseen)
        progress("Calibrating", (index + 1) / len(strips))
    thresholds = peaks.thresholds(settings.false_alarms_per_100_m2, scale)
    report = peaks.report(thresholds, settings.false_alarms_per_100_m2, scale)
    article = Article(
        material=material,
        limits=limits,
        spreads=(spectra.spread("shade4"), spectra.spread("shade8")),
        gains=peaks.gains(thresholds),
    )
    return FitResult(ModelData(article.model_dump(), taught, {"network": graph}), pick_sample(strips, material), report)


def _evenly(items: list[T], most: float) -> list[T]:
    count = max(1, min(len(items), int(most)))
    return [items[index * len(items) // count] for index in range(count)]


def _look_over(strips: list[Strip], material: Material, progress: Progress) -> tuple[list[Strip], Limits, list[Piece]]:
    """The strips that show material, the range of its normal, and its pieces."""
    colour = strips[0].pixels.ndim == 3
    viewer = Viewer(material, Limits(tints=[(-9.0, 9.0)] * 2 * colour))
    kept: list[Strip] = []
    pieces, contrasts, tints, cells = [], [], [], 0
    for done, strip in enumerate(strips, 1):
        view = viewer.view(strip)
        if view.judged.sum() >= 32:
            used, inside = np.flatnonzero(view.judged.any(0)), view.planes.inside
            first, last = used[0] // 2, used[-1] // 2 + 1
            cuts = (2 * np.linspace(first, last, max(1, round(len(used) / _PIECE_CELLS)) + 1).astype(int)).tolist()
            pieces += [Piece(len(kept), *span) for span in pairwise(cuts)]
            kept.append(strip)
            cells += int(view.judged.sum())
            contrasts.append(np.quantile(view.planes.contrast[inside], (0.02, 0.98)))
            tints.append([np.quantile(tint[inside], (0.02, 0.98)) for tint in view.planes.tints] or np.zeros((2, 2)))
        progress("Looking", done / len(strips))
    if cells < _LEAST_CELLS:
        raise InputError(
            "These pictures hold too little material. Give more or larger ones: 256 px square at the very least."
        )
    low, high = np.min(tints, 0)[:, 0] - 0.06, np.max(tints, 0)[:, 1] + 0.06
    contrast = max(0.003, np.min(contrasts) / 1.5), max(0.003, np.max(contrasts) * 1.5)
    return kept, Limits(contrast=contrast, tints=list(zip(low, high, strict=True)) * colour), pieces


def _stretched(strip: Strip, factor: float) -> Strip:
    size = strip.pixels.shape[1], max(1, round(strip.lines * factor))
    return Strip.whole(cv2.resize(strip.core, size, interpolation=cv2.INTER_CUBIC))  # type: ignore[arg-type]


def _train(
    swatches: list[Swatch], settings: TextureSettings, random: np.random.Generator, progress: Progress
) -> Weights:
    from flawline_models.detectors.texture import training

    batches, start = Painter(swatches, random).batch, training.starting_weights()
    return training.fit(start, batches, settings.steps, _RATE, lambda share: progress("Learning", share))


def _sweep_gains(strips: list[Strip], viewer: Viewer, filters: dict[str, Floats]) -> dict[str, Floats]:
    """For each sweep, the factors that give its slopes a deviation of at most 1 at any of the speeds."""
    powers = [np.zeros((len(_SPEEDS), len(sweep.lines.slopes))) for sweep in SWEEPS]
    squares = np.ones((len(_SPEEDS), 1))
    for strip in strips:
        for row, speed in enumerate(_SPEEDS):
            responses = respond(viewer.view(_stretched(strip, speed)).planes, filters)
            squares[row] += responses.known.sum()
            for total, sweep in zip(powers, SWEEPS, strict=True):
                for column, slope in enumerate(sweep.lines.slopes):
                    one = sweep._replace(lines=sweep.lines._replace(slopes=(slope,)))
                    total[row, column] += np.square(responses.sweep(one, np.ones(1, np.float32))).sum() / BAND_CELLS
    gains = {}
    for index, (total, sweep) in enumerate(zip(powers, SWEEPS, strict=True)):
        power = (total / squares).max(0)
        # A fine weave beats against the pixels in the planes of grain, at a slope that turns with speed and bow.
        power[:] = power.max() if sweep.channel == "crease" else power
        gains[f"sweep{index}"] = (1 / np.sqrt(power + 0.5)).astype(np.float32)
    return gains


def _usual_sizes(
    strips: list[Strip], viewer: Viewer, network: TextureNetwork, taught: dict[str, Floats]
) -> dict[str, Floats]:
    """The usual logit, and the usual, least and most of each scale."""
    logits, scales = [], []
    for strip in _evenly(strips, 48):
        view = viewer.view(strip)
        all_logits, first = network.logits(view.planes), view.planes.around(1).start * BAND_CELLS
        logits.append(np.median(all_logits[view.planes.inside[first : first + len(all_logits)]]))
        responses = respond(view.planes, taught)
        if responses.known.any():
            weft = responses.sweep(SWEEPS[0], taught["sweep0"])
            scales.append(responses.scales(weft)[:, responses.known > 0].mean(1))
    sizes = np.array(scales or [np.zeros(len(SCALED))])
    usual = np.median(sizes, 0)
    least = np.maximum(sizes.min(0) - usual - 0.3, -1.0)
    limits = np.array([usual, least, sizes.max(0) - usual + 0.8], np.float32)
    return {"scales": limits, "usual_logit": np.array([np.median(logits)], np.float32)}
