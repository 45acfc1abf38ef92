"""The overview of plain material that fills the picture, for verdicts that are made without a detector."""

import numpy as np

from flawline_models.core.overview import BLOCK_PX, Expectation, Overview

LEVEL = 120.0
EXPECTATION = Expectation(hides=False, has_edges=False, level=LEVEL, level_change=0.3, edge_tolerance_px=8.0)


def plain_overview(bands, width_px, *, has_material=True):
    return Overview(
        EXPECTATION,
        width_px,
        levels=np.full((bands, -(-width_px // BLOCK_PX)), LEVEL, np.float32),
        cloth_level=np.full(bands, LEVEL if has_material else np.nan, np.float32),
        edges_px=np.full((bands, 2), (0, width_px) if has_material else np.nan, np.float32),
        sharp=np.zeros((bands, 2), np.uint8),
        margins=np.full((bands, 2), np.nan, np.float32),
        pattern=np.zeros(bands, np.float32),
        strangeness=np.zeros(bands, np.float32),
        odd_runs=np.zeros((0, 3), np.int32),
    )
