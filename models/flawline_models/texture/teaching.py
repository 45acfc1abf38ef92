"""From pictures of good material to a lesson."""

from collections.abc import Sequence

import numpy as np

from flawline_models.material import learn_material
from flawline_models.method import Lesson, Parts, Progress, Scale
from flawline_models.strips import Pixels, Strip
from flawline_models.texture import Settings, training
from flawline_models.texture.detail import Normal
from flawline_models.texture.network import CELL_PX, to_onnx
from flawline_models.texture.painting import Painter, Swatch
from flawline_models.texture.scanner import Scanner


def teach_article(images: Sequence[Pixels], settings: Settings, scale: Scale, progress: Progress) -> Lesson:
    random = np.random.default_rng(settings.seed)
    material = learn_material(images)
    normals = [Normal.of(material.survey(Strip.whole(image)), image.shape[:2], (1e-3, 10)) for image in images]
    swatches = []
    for image, normal in zip(images, normals, strict=True):
        detail = np.empty(image.shape[:2], np.float32)
        normal.write(detail, 0, 0)
        detail[~normal.survey.judged(1, Strip.whole(image))] = np.nan
        for part in np.array_split(detail, -(-detail.shape[1] // 512), 1):
            if np.isfinite(part).mean() > 0.3:
                swatches.append(Swatch(part.copy(), float(np.median(normal.contrast))))
    painter = Painter(swatches, random)
    weights = training.fit(
        training.random_weights(random), painter.batch, settings.steps, 5e-3, lambda share: progress("Learning", share)
    )
    graph = to_onnx(weights)
    scanner, peaks, usual = Scanner(graph, "cpu"), [], []
    for image, normal in zip(images, normals, strict=True):
        judged = normal.survey.judged(CELL_PX, Strip.whole(image))
        logits = scanner.logits(normal)[: judged.shape[0], : judged.shape[1]][judged]
        if logits.size:
            peaks.append(logits.max())
            usual.append(np.median(logits))
    values = {"material": material.model_dump(), "contrast_range": (1e-3, 10), "usual": float(np.median(usual))}
    values["threshold"] = values["usual"] + 1.25 * float(np.quantile(peaks, 0.8) - values["usual"])
    middle = max(0, images[0].shape[1] // 2 - 128)
    return Lesson(Parts(values, {}, {"network": graph}), images[0][:128, middle : middle + 256].copy())
