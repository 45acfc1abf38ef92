"""What a model stores about its material and the background."""

import math
from functools import cached_property

from pydantic import BaseModel, ConfigDict, PositiveFloat

from flawline_models.core.overview import Expectation

LEVEL_ROOM = 1.7
"""Material may be this many times lighter or darker than it was taught."""
EDGELESS_LEVEL_ROOM = 1.3 * LEVEL_ROOM
"""The same where no background was seen, which it could be mistaken for."""
LIGHTEST = 254.0
GROSS_CHANGE = math.log(1.35)
"""A whole band whose level changes by more than this is a flaw, unless the background changes with it."""
_SWING_ROOM = 1.3
_STRIPED_SWING = 0.2


class SelvedgeLook(BaseModel):
    """For each bin's distance from the edge, in shares of the level of the cloth beside the selvedge."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    darkest: tuple[float, ...]
    lightest: tuple[float, ...]
    """The range of a band's mean level."""
    unevenness: tuple[float, ...]
    """How far a small place differs from the bands before and after it."""


class Material(BaseModel):
    """Models of format 1 end with `belt_level`. For those, the later values are estimated or go unused."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    darkest: PositiveFloat
    lightest: PositiveFloat
    flattest: float
    """A block within these limits of level and contrast is like the material."""
    low: tuple[float, ...]
    high: tuple[float, ...]
    """The range of a band's looks: its four log contrasts and, in colour, its two tints."""
    selvedge_blocks: int
    """The detector leaves so many blocks at each edge to the selvedge's own check."""
    has_edges: bool
    belt_level: PositiveFloat | None = None
    """Set where the material comes as separate hides."""
    levels: tuple[PositiveFloat, PositiveFloat] | None = None
    """The range of the blocks' levels in teaching."""
    swing: float | None = None
    """The logarithm of the greatest factor between the levels of two bands that lie near each other."""
    background: tuple[PositiveFloat, PositiveFloat] | None = None
    width_px: PositiveFloat | None = None
    edge_tolerance_px: PositiveFloat = 12.0
    pattern_range: tuple[float, float] | None = None
    longest_unlike_bands: int = 0
    """These five are as in an Expectation."""
    selvedge: SelvedgeLook | None = None
    rim_unevenness: float | None = None
    """How far a small place on the rim of a hide differs from the leather around it, as a share of the level."""

    @cached_property
    def taught_levels(self) -> tuple[float, float]:
        """`levels`, or as much of it as the limits tell."""
        if self.levels:
            return self.levels
        room = LEVEL_ROOM if self.has_edges else EDGELESS_LEVEL_ROOM
        low, high = self.darkest * room, self.lightest / room
        return (
            (low, max(high, min(1.3 * low, LIGHTEST)))
            if self.lightest >= LIGHTEST
            else (min(low, high), max(low, high))
        )

    @cached_property
    def spread(self) -> float:
        """The factor between the ends of that range. It is large for a check or a print."""
        return self.taught_levels[1] / self.taught_levels[0]

    @property
    def has_pattern(self) -> bool:
        return self.pattern_range is not None or (self.swing or 0) > _STRIPED_SWING

    @cached_property
    def least_step(self) -> float:
        """The logarithm of a factor between the levels of two bands that the material's own pattern cannot explain."""
        return math.log(self.spread) if self.swing is None else _SWING_ROOM * self.swing

    @cached_property
    def expectation(self) -> Expectation:
        hides = self.belt_level is not None
        return Expectation(
            hides=hides,
            has_edges=self.has_edges,
            level=math.sqrt(math.prod(self.taught_levels)),
            level_change=max(GROSS_CHANGE, self.least_step),
            edge_tolerance_px=self.edge_tolerance_px,
            background=(self.belt_level, self.belt_level) if self.belt_level else self.background,
            width_px=self.width_px,
            pattern_range=self.pattern_range,
            longest_unlike_bands=self.longest_unlike_bands,
        )
