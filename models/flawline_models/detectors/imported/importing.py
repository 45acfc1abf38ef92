"""From an ONNX file and pictures of good material to a model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from flawline_models.calibration.peaks import tile_peaks
from flawline_models.calibration.samples import cut_strips, pick_sample
from flawline_models.core.arrays import Flags, Floats
from flawline_models.core.strips import Pixels
from flawline_models.detectors.imported import detector
from flawline_models.detectors.imported.network import ImportedNetwork
from flawline_models.detectors.imported.reading import open_network, read_graph
from flawline_models.detectors.imported.settings import ImportSettings
from flawline_models.errors import InputError
from flawline_models.loading import build_model
from flawline_models.material.learning import learn_material
from flawline_models.material.mask import CONTEXT_LINES, find_mask
from flawline_models.method import FitResult, ModelData, Progress, Scale, no_progress, parse_settings
from flawline_models.model_file import Model

_LEAST_SPREAD = 0.3
"""Networks are less sure at a tile's corners, which gives their maps heavy tails."""
_NEARLY = 0.95
_WEAK = 3.0
"""A plain hole should score this much: the default rules stop the machine from there."""


def import_onnx(
    path: Path,
    images: Sequence[Pixels],
    scale: Scale = Scale(),  # noqa: B008
    settings: Mapping[str, object] | None = None,
    progress: Progress = no_progress,
) -> Model:
    """Wrap a network that draws a map of defects. `images` show good material that it was not trained on."""
    chosen = ImportSettings.model_validate(parse_settings(ImportSettings, settings or {}))
    if not images:
        raise InputError("There is nothing to calibrate on. Give pictures of good material.")
    try:
        graph = read_graph(path)
        data = graph.SerializeToString()
        fit = _calibrate(open_network(graph, data, chosen), images, chosen, scale, progress)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    fit = replace(fit, data=replace(fit.data, graphs={"network": data}))
    return build_model(
        "imported", fit, scale, {"images": len(images), "from": path.name, "settings": chosen.model_dump()}
    )


def _calibrate(
    network: ImportedNetwork, images: Sequence[Pixels], settings: ImportSettings, scale: Scale, progress: Progress
) -> FitResult:
    """The network's own threshold is not used: its scores shift with the pictures' path to it."""
    material, budget, medians = learn_material(images), settings.false_alarms_per_100_m2, []
    strips = [strip for image in images for strip in cut_strips(image, detector.context_lines(network))]

    def maps() -> Iterator[tuple[Floats, Flags]]:
        for done, strip in enumerate(strips, 1):
            values, judged = detector.raw_map(network, find_mask(material, strip.with_context(CONTEXT_LINES)), strip)
            if judged.any():
                medians.append(np.median(values[judged]))
            yield values[None], judged
            progress("Calibrating", done / len(strips))

    peaks, sample = tile_peaks(maps(), detector.CELL_PX), pick_sample(strips, material)
    usual = float(np.median(medians))
    peaks = replace(peaks, values=peaks.values - np.float32(usual))
    limit, plain = float(peaks.thresholds(budget, scale, _LEAST_SPREAD)[0]), _plain_defects(network, sample) - usual
    clipped = abs(plain + usual - 1) < 0.01 and limit > _NEARLY * plain > np.quantile(peaks.values, 0.9)
    if flat := not np.isfinite(limit):
        limit = plain / 4
    elif clipped:  # anomalib's maps end at 1, as a sigmoid does, so a higher threshold would never be reached.
        limit = _NEARLY * plain
    if limit <= 0 or (abs(plain + usual - 1) < 0.01 and limit > plain):
        raise InputError(
            "its map is as high on good material as on plain defects, so it would find nothing. Check that it was "
            "trained on this article at this scale, and how it takes its pixels (--set levels=0-1, 0-255 or imagenet)."
        )
    wanted, (basis, *outlook) = network.interface, peaks.report(np.array([limit], np.float32), budget, scale)
    if flat:
        basis = "Its map is flat on good material, so the threshold is a quarter of its value on a plain defect."
    elif clipped:
        basis = "Its map ends at 1, below what the false-alarm budget needs, so the threshold lies just under that."
    report = [
        f"The network takes tiles of {wanted.width}×{wanted.height} px with levels {wanted.levels}, and its map is "
        f"'{wanted.output}'.",
        basis,
        *outlook,
    ]
    if plain < limit:
        report.append(
            "It does not find a black or a white square. Check it with `flawline evaluate` before you use it."
        )
    elif plain < _WEAK * limit:
        report.append(f"A black or a white square scores only {plain / limit:.1f}: lower `min_score` in rules to stop.")
    values = {"material": material.model_dump(), "interface": wanted.model_dump()}
    return FitResult(ModelData(values | {"usual": usual, "threshold": usual + limit}), sample, report)


def _plain_defects(network: ImportedNetwork, sample: Pixels) -> float:
    """The network's highest value on the material with a black, a white or a chequered square on it."""
    height, width = network.interface.height, network.interface.width
    tiles = [detector.filled(sample[:height, :width], network) for _ in range(3)]
    chequers = (np.indices((height // 4, width // 4)) // 2).sum(0) % 2
    for tile, paint in zip(tiles, (0 * chequers, 0 * chequers + 1, chequers), strict=True):
        square = np.atleast_3d(tile)[height // 3 :, width // 3 :][: height // 4, : width // 4]
        square[:] = paint[..., None] * np.iinfo(tile.dtype).max
    return float(np.max(network.maps(tiles)))
