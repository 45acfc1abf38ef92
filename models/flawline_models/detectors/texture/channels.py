"""The table of channels. Each is one kind of evidence for a fault, with thresholds of its own."""

from typing import Literal, NamedTuple

from flawline_models.calibration.tails import Tail

MapName = Literal["specks", "sharp", "broad", "long", "scores"]


class ThresholdRule(NamedTuple):
    """How the threshold is set for one sign of a channel's evidence."""

    tail: Tail = Tail()
    budget_share: float = 0.01
    """The shares add up to about three fifths. The rest is kept in reserve, since the thresholds are extrapolated."""


class Channel(NamedTuple):
    maps: tuple[MapName, ...]
    """The fields of `ScoreMaps` that its scores go into. They decide how a fault is outlined."""
    positive: ThresholdRule
    """For evidence of a lighter or rougher place, and for evidence that has no sign."""
    negative: ThresholdRule | None
    """For evidence of a darker or smoother place, if the channel gives any."""
    least_threshold: float = 1.0
    """No threshold is lower, however flawless the material."""
    normalised: bool = False
    """Whether its size nearby is measured and divided out, since speed, focus and grain vary."""
    ringing_cells: int = 0
    """The side of the window in which its filter's response beside a fault is suppressed, if it is."""
    shifts_baseline: bool = False
    """Whether its faults are so wide that a dark one makes the material beside it seem light."""


_MARK_POWERS = (2.0, 1.0, 0.3)
"""Good material may have natural marks, whose peaks have a far heavier tail than noise has."""

_NOISE = ThresholdRule()
_MARKS = ThresholdRule(Tail(_MARK_POWERS))
_DUST = ThresholdRule(Tail(_MARK_POWERS, headroom=8.0))
"""Dust and lint are light. Where the good material shows them they are to be expected, so the threshold may go high."""
_DARK_SPECKS = ThresholdRule(Tail(_MARK_POWERS), budget_share=0.12)
"""Dark specks are the commonest faults and the nearest to noise, so they get most of the budget."""
_CREASES = ThresholdRule(budget_share=0.06)
_BARS = ThresholdRule(Tail((2.0, 1.0)))
_LOGITS = ThresholdRule(Tail((1.0,), headroom=1.75), budget_share=0.04)
"""A logit is a logarithm of odds, so its tail is exponential."""

CHANNELS = {
    # Matched filters on the shade, from the finest to the coarsest: specks, neps, knots and holes.
    "speck": Channel(("specks",), _DUST, _DARK_SPECKS, normalised=True, ringing_cells=3),
    "fleck": Channel(("specks",), _DUST, _DARK_SPECKS, normalised=True, ringing_cells=3),
    "dot": Channel(("sharp",), _DUST, _MARKS, normalised=True, ringing_cells=5),
    "patch": Channel(("sharp",), _DUST, _MARKS, normalised=True),
    # The size of the gradients: rough or bald places.
    "grain": Channel(("scores",), _DUST, _MARKS, normalised=True),
    # Sums of shade, grain and the grain's direction along lines: wrinkles, cuts and scratches.
    "crease": Channel(("scores",), _CREASES, None, normalised=True),
    # Matched filters on the level at 16 px: a soft stain, a larger one, and an elongated one.
    "stain": Channel(("broad",), _NOISE, _NOISE, least_threshold=4.0, normalised=True, shifts_baseline=True),
    "cloud": Channel(("broad",), _NOISE, _NOISE, least_threshold=4.0, shifts_baseline=True),
    "smear": Channel(("broad",), _NOISE, _NOISE, least_threshold=4.0, shifts_baseline=True),
    # Sums of dot and of patch across the web, and steps in the baseline itself: broken picks and faint bars.
    "weft": Channel(("long",), _NOISE, _NOISE, normalised=True),
    "band": Channel(("long",), _NOISE, _NOISE),
    "bar": Channel(("long",), _BARS, _BARS, least_threshold=1.8, shifts_baseline=True),
    # Sums of dot along the web, and of patch in any direction: faint ends, reed marks and threads.
    "warp": Channel(("scores",), _NOISE, _NOISE),
    "streak": Channel(("scores",), _NOISE, _NOISE),
    # Red and blue over green, for an article that was taught in colour: dye faults that grey does not show.
    "colour": Channel(("sharp", "broad"), _MARKS, None, least_threshold=4.0),
    # The network: faults in a pattern's structure.
    "pattern": Channel(("sharp",), _LOGITS, None),
}

NORMALISED = tuple(name for name, channel in CHANNELS.items() if channel.normalised)
"""A model's array `scales` has a column for each of these, so their order is fixed. The weft comes last."""
