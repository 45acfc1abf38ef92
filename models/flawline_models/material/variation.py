"""Learning how good material varies along the web: its level, pattern, edges, selvedge and background."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from flawline_models.core.arrays import Floats
from flawline_models.core.strips import Pixels, Strip
from flawline_models.material import runs
from flawline_models.material.description import Material
from flawline_models.material.mask import MaterialMask, find_mask
from flawline_models.material.rim import learn_rim
from flawline_models.material.selvedge import learn_selvedge

_NEAR_BANDS = 33
_LEAST_PATTERN = 0.12
"""An article has a pattern if a quarter of its bands reach this."""
_PLAIN_SHARE = 0.4
_PATTERN_ROOM = _EDGE_ROOM = 1.5


def learn_variation(limits: Material, images: Sequence[Pixels]) -> Material:
    """`limits` tells the material from its background, and has no more than that."""
    any_swing = Material(**limits.model_dump() | {"swing": 10.0})
    masks = [_without_pixels(find_mask(any_swing, Strip.whole(np.ascontiguousarray(image)))) for image in images]
    masks = [mask for mask in masks if mask.present.any()]
    values: dict[str, object] = {}
    if masks and limits.belt_level is not None:
        values = {"rim_unevenness": learn_rim(masks)}
    elif masks:
        values = {"swing": _swing(masks), **_pattern(masks)}
        if limits.has_edges:
            values |= {"selvedge": learn_selvedge(masks), **_edges(masks, limits.edge_tolerance_px)}
    return Material.model_validate(limits.model_dump() | values)


def _without_pixels(mask: MaterialMask) -> MaterialMask:
    return replace(mask, blocks=replace(mask.blocks, grey=mask.blocks.grey[:0].copy()))


def _known(values: Floats) -> Floats:
    return values[~np.isnan(values)]


def _swing(masks: Sequence[MaterialMask]) -> float:
    logs = [np.log(_known(mask.edges.cloth_level)) for mask in masks]
    ranges = [maximum_filter1d(each, _NEAR_BANDS) - minimum_filter1d(each, _NEAR_BANDS) for each in logs]
    return float(np.quantile(np.concatenate(ranges), 0.9))


def _pattern(masks: Sequence[MaterialMask]) -> dict[str, object]:
    patterns = [_known(mask.pattern) for mask in masks]
    if not sum(map(len, patterns)):
        return {}
    least, usual, most = np.quantile(np.concatenate(patterns), (0.02, 0.75, 0.99)).tolist()
    if usual < _LEAST_PATTERN:
        return {}
    low, high = max(_PLAIN_SHARE * usual, least / _PATTERN_ROOM), most * _PATTERN_ROOM
    unlike = np.concatenate([runs.list_runs(((each < low) | (each > high))[None]) for each in patterns])
    return {"pattern_range": (low, high), "longest_unlike_bands": int(np.diff(unlike[:, 1:]).max(initial=0))}


def _edges(masks: Sequence[MaterialMask], least_tolerance_px: float) -> dict[str, object]:
    margins = _known(np.concatenate([mask.edges.margins for mask in masks]))
    if not len(margins):
        return {}
    strays, widths = [np.zeros(1, np.float32)], []
    for edges in (mask.edges for mask in masks):
        for side in range(2):
            places = edges.edges_px[edges.sharp[:, side] > 0, side]
            strays.append(np.abs(places - median_filter(places, 9)) if len(places) else places)
        widths.append(np.diff(edges.edges_px[~np.isnan(edges.margins).any(1)])[:, 0])
    both_seen = np.concatenate(widths)
    return {
        "background": np.quantile(margins, (0.05, 0.95)).tolist(),
        "width_px": float(np.median(both_seen)) if 4 * len(both_seen) > len(margins) else None,
        "edge_tolerance_px": max(least_tolerance_px, _EDGE_ROOM * float(np.quantile(np.concatenate(strays), 0.995))),
    }
