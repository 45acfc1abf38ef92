"""Training the network, and setting its threshold as a detector."""

from dataclasses import replace

import numpy as np

from flawline_models.calibration.peaks import tile_peaks
from flawline_models.calibration.samples import cut_strips, pick_sample
from flawline_models.classifiers.cnn import network
from flawline_models.classifiers.cnn.batches import BatchSampler
from flawline_models.classifiers.cnn.detector import CnnDetector
from flawline_models.classifiers.cnn.export import to_onnx
from flawline_models.classifiers.cnn.fitting import fit
from flawline_models.classifiers.cnn.settings import CnnSettings
from flawline_models.classifiers.crops import Crops
from flawline_models.core.arrays import Floats
from flawline_models.core.classifier import GOOD
from flawline_models.errors import InputError
from flawline_models.material.learning import learn_material
from flawline_models.method import FitResult, ModelData, Progress, Runtime, Scale

_STEPS_AT_64_PX = {"default": 6000, "paper": 2000}
"""Either takes two or three minutes of one core."""


def train_network(crops: Crops, settings: CnnSettings, scale: Scale, progress: Progress) -> FitResult:
    form, random = settings.form, np.random.default_rng(settings.seed)
    good = np.array([example.label == GOOD for example in crops.examples])
    material = learn_material([crops.examples[index].pixels for index in np.flatnonzero(good).tolist()])
    held_out = good & (crops.picture_folds == 0)
    crops = replace(crops, locations=[location for location in crops.locations if not held_out[location.picture]])

    layers = network.layers(form, len(crops.classes), crops.side_px)
    affordable = round(_STEPS_AT_64_PX[form] * min(1, 64 / crops.side_px) ** 2)
    steps = settings.steps or min(affordable, 500 + 4 * len(crops))
    batches = BatchSampler(crops, random, swap_colours=form == "paper")
    weights = fit(form, layers, batches, steps, random, lambda done: progress("Training", done))
    graphs = {
        "classifier": to_onnx(form, layers, weights, network.crop_head),
        "detector": to_onnx(form, layers, weights, network.cell_head),
    }

    values = {"form": form, "classes": crops.classes, "crop_px": crops.side_px, "material": material.model_dump()}
    pictures = [crops.examples[index].pixels for index in np.flatnonzero(held_out).tolist()]
    strips = [strip for pixels in pictures for strip in cut_strips(pixels, CnnDetector.context_lines)]
    raw, logits = CnnDetector(ModelData(values | {"usual": 0, "threshold": 1}, graphs=graphs), Runtime()), []
    for strip in strips:
        logits.append(raw.judge(strip).scores)
        progress("Calibrating", len(logits) / len(strips))
    usual, threshold, report = calibrate(logits, settings.false_alarms_per_100_m2, scale)
    data = ModelData(values | {"usual": usual, "threshold": threshold}, graphs=graphs)
    return FitResult(data, pick_sample(strips, material), [crops.summary, "As a detector:", *report])


def calibrate(logits: list[Floats], budget: float, scale: Scale) -> tuple[float, float, list[str]]:
    """The usual logit of good material, and a threshold that keeps the budget but is never below even odds."""
    cells = np.concatenate([plane[~np.isnan(plane)] for plane in logits])
    usual = min(float(np.median(cells)) if len(cells) else 0.0, -1.0)
    try:
        peaks = tile_peaks(((plane[None] - usual, ~np.isnan(plane)) for plane in logits), network.CELL_PX)
    except InputError:
        # Naming defects needs no threshold, so this is no reason to refuse the model.
        advice = (
            "There is too little good material to keep a false-alarm budget, so it flags whatever it finds more "
            "likely bad than good. Add good pictures before you let it find defects."
        )
        return usual, 0.0, [advice]
    above = np.maximum(np.nan_to_num(peaks.thresholds(budget, scale), posinf=0), -usual)
    return usual, usual + float(above[0]), peaks.report(above, budget, scale)
