"""The fans of lines that the channels for long faults sum along."""

from typing import NamedTuple

from flawline_models.detectors.texture.lines import Fan, fan


class Sweep(NamedTuple):
    channel: str
    source: str
    """What is summed: a key of `FilterResponses.sources`."""
    step_px: int
    """The size of one value of the source."""
    normalised_by: str
    """The channel whose local weights it takes."""
    lines: Fan


# Lines across the web stay under a slope of 0.8, which keeps them within two bands of their middle.
# A model stores each sweep's gains under its index, so the order is fixed. The weft's sweep comes first.
SWEEPS = (
    Sweep("weft", "dot", 4, "weft", fan(False, -0.11, 0.11, 15, 15)),
    Sweep("band", "patch", 8, "band", fan(False, -0.12, 0.12, 9, 15)),
    Sweep("warp", "dot", 4, "dot", fan(True, -0.05, 0.05, 3)),
    Sweep("streak", "patch", 8, "streak", fan(True, -1.2, 1.2, 17)),
    Sweep("streak", "patch", 8, "streak", fan(False, -0.75, 0.75, 13)),
    Sweep("crease", "along", 8, "crease", fan(True, -0.375, 0.375, 7)),
    Sweep("crease", "falling", 8, "crease", fan(True, 0.5, 1.25, 6)),
    Sweep("crease", "rising", 8, "crease", fan(True, -1.25, -0.5, 6)),
    Sweep("crease", "across", 8, "crease", fan(False, -0.375, 0.375, 7)),
    Sweep("crease", "falling", 8, "crease", fan(False, 0.5, 0.75, 3)),
    Sweep("crease", "rising", 8, "crease", fan(False, -0.75, -0.5, 3)),
)


def gains_key(index: int) -> str:
    """The name of the model's array that holds a factor for each slope of a sweep."""
    return f"sweep{index}"
