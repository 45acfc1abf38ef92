"""Teaching an article from pictures of good material: the filters, the network, and then the thresholds."""

from collections.abc import Sequence

import numpy as np

from flawline_models.calibration.samples import cut_strips, pick_sample
from flawline_models.core.strips import Pixels, Strip
from flawline_models.detectors.texture.batches import BatchMaker
from flawline_models.detectors.texture.evidence import all_evidence
from flawline_models.detectors.texture.filters import Spectra
from flawline_models.detectors.texture.network import TextureNetwork, to_onnx
from flawline_models.detectors.texture.normalisation import fit_sweep_gains, fit_usual_sizes
from flawline_models.detectors.texture.planes import CONTEXT_LINES
from flawline_models.detectors.texture.preprocessing import Preprocessor
from flawline_models.detectors.texture.sampling import (
    LEARNING_PIXELS,
    SPEEDS,
    ColumnSpan,
    evenly,
    learning_spans,
    measure_strips,
    stretched,
)
from flawline_models.detectors.texture.settings import TextureSettings
from flawline_models.detectors.texture.stored import TextureValues
from flawline_models.detectors.texture.swatches import Swatch
from flawline_models.detectors.texture.thresholds import ChannelCalibration
from flawline_models.material.learning import learn_material
from flawline_models.method import FitResult, ModelData, Progress, Scale
from flawline_models.networks.layers import Weights

_MOST_PIXELS = 150e6
"""More material than this is sampled evenly."""
_PEAK_RATE = 4e-3
_LEAST_LEVEL_SPREAD = 0.005
"""However even the material, a bar is measured against this share of its level."""


def teach_article(images: Sequence[Pixels], settings: TextureSettings, scale: Scale, progress: Progress) -> FitResult:
    random = np.random.default_rng(settings.seed)
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    material = learn_material(images)
    strips = [strip for image in images for strip in cut_strips(image, CONTEXT_LINES)]
    strip_pixels = float(np.mean([strip.lines * strip.pixels.shape[1] for strip in strips]))
    strips, limits, spans = measure_strips(evenly(strips, _MOST_PIXELS / strip_pixels), material, progress)
    spans, preprocessor = learning_spans(spans, strips), Preprocessor(material, limits)

    spectra, swatches = _measure(strips, spans, preprocessor, progress)
    level_spread = max(_LEAST_LEVEL_SPREAD, spectra.spread("level16"))
    arrays = spectra.filters() | {"level_spread": np.array([level_spread], np.float32)}
    graph = to_onnx(_train(swatches, settings.steps, random, progress))
    network = TextureNetwork(graph, "cpu")
    arrays |= fit_sweep_gains(evenly(strips, LEARNING_PIXELS / strip_pixels), preprocessor, arrays)
    arrays |= fit_usual_sizes(strips, preprocessor, network, arrays)

    calibration = ChannelCalibration()
    for index, strip in enumerate(strips):
        prepared = preprocessor.prepare(strip)
        held_out = np.ones(prepared.judged.shape[1], np.bool_)
        for _, left, right in (span for span in spans if span.strip == index):
            held_out[left:right] = False
        calibration.add(prepared, all_evidence(prepared.planes, network, arrays), held_out)
        progress("Calibrating", (index + 1) / len(strips))
    gains, report = calibration.finish(settings.false_alarms_per_100_m2, scale)
    spreads = spectra.spread("shade4"), spectra.spread("shade8")
    values = TextureValues(material=material, limits=limits, spreads=spreads, gains=gains)
    return FitResult(ModelData(values.model_dump(), arrays, {"network": graph}), pick_sample(strips, material), report)


def _measure(
    strips: list[Strip], spans: list[ColumnSpan], preprocessor: Preprocessor, progress: Progress
) -> tuple[Spectra, list[Swatch]]:
    """What the filters and the network learn from: the spans at each speed."""
    spectra, swatches = Spectra(), []
    for index in sorted({span.strip for span in spans}):
        for speed in SPEEDS:
            planes = preprocessor.prepare(stretched(strips[index], speed)).planes
            for _, left, right in (span for span in spans if span.strip == index):
                spectra.add(planes, left, right)
                swatches.append(Swatch.of(planes, left, right))
        progress("Measuring", index / len(strips))
    progress("Measuring", 1.0)
    return spectra, [swatch for swatch in swatches if np.isfinite(swatch.detail).any()]


def _train(swatches: list[Swatch], steps: int, random: np.random.Generator, progress: Progress) -> Weights:
    # JAX takes seconds to import, so pictures that are refused do not wait for it.
    from flawline_models.detectors.texture import training

    batches, start = BatchMaker(swatches, random).batch, training.starting_weights()
    return training.fit(start, batches, steps, _PEAK_RATE, lambda share: progress("Learning", share))
