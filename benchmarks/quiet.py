"""False alarms and false stops on good simulated web, under a light that drifts and flickers.

python -m benchmarks.quiet [--m2 200] [--material weave|leather]    # about 0.5 CPU seconds per m²
"""

import argparse
import math

import cv2
import numpy as np

from flawline.config.articles import DEFAULT_RULES
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_drivers.camera.simulated.web import SimulatedWeb
from flawline_models.core.detector import Finding
from flawline_models.core.stitching import FindingGroup
from flawline_models.core.strips import Pixels, StripCutter
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector, teach
from flawline_models.material.along_web.assembly import DefectAssembler

MM_PER_PX = 0.2
FRAME_LINES = 2048
DRIFT, DRIFT_LINES, FLICKER = 0.15, 90_000, 0.004


def lit(web: SimulatedWeb, first: int, count: int) -> Pixels:
    flicker = np.random.default_rng((web.settings.seed, first)).normal(0, FLICKER, count)
    gains = 1 + DRIFT * np.sin(np.arange(first, first + count) * (math.tau / DRIFT_LINES)) + flicker
    return cv2.convertScaleAbs(web.lines(first, count) * gains.astype(np.float32)[:, None])  # type: ignore[return-value]


def stops(defect: FindingGroup[Finding]) -> bool:
    width_mm, length_mm = (defect.right - defect.left) * MM_PER_PX, (defect.bottom - defect.top) * MM_PER_PX
    return any(
        defect.strongest.score >= rule.min_score
        and max(width_mm, length_mm) >= rule.min_size_mm
        and length_mm >= (rule.running_mm or 0)
        for rule in DEFAULT_RULES
        if rule.action == "stop"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--m2", type=float, default=20)
    parser.add_argument("--material", choices=("weave", "leather"), default="weave")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    sample, web = (
        SimulatedWeb(SimulatedSettings(material=args.material, edges_mm=(14, 396), defects_per_m=0, seed=seed))
        for seed in (args.seed, args.seed + 1000)
    )
    model = teach([lit(sample, index * 512, 512) for index in range(12)])
    print(*model.manifest.made["report"], sep="\n")
    inspector = Inspector([load_detector(model)])
    cutter, assembler = StripCutter(inspector.context_lines), DefectAssembler(inspector.join_px)
    area_m2, first = 0.0, 0
    while area_m2 < args.m2:
        for strip in cutter.add(lit(web, first, FRAME_LINES)):
            assembler.add(strip, verdict := inspector.judge(strip))
            area_m2 += np.isfinite(verdict.scores).sum() * (verdict.cell_px * MM_PER_PX) ** 2 / 1e6
        first += FRAME_LINES
    assembler.finish()
    unjudged = sum(assembler.blind_lines().values())
    defects = [group for group in assembler.groups if group.strongest.score >= 1]
    budget = model.manifest.made["settings"]["false_alarms_per_100_m2"]
    print(f"{area_m2:.0f} m² of good {args.material}: {len(defects)} false alarms", end=", ")
    print(f"{100 * len(defects) / area_m2:.1f} per 100 m² (budget {budget:g})")
    print(f"highest score {max((d.strongest.score for d in defects), default=0):.2f}", end=", ")
    print(f"{sum(map(stops, defects))} stops by the default rules, {unjudged:.0f} lines not judged")


if __name__ == "__main__":
    main()
