"""What is stored. Each record is a row of the table that its tag names, and replaces the row with its id."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct, field

LANE_MM = 100
"""Defects are counted in lanes of this width across the web."""

DefectState = Literal["provisional", "open", "final", "withdrawn", "merged"]
"""A withdrawn defect was not confirmed by the final verdict; a merged one turned out to be part of another."""
DISCARDED: tuple[DefectState, ...] = ("withdrawn", "merged")


class Roll(Struct, tag="rolls", frozen=True):
    id: int
    name: str
    article: str
    started_at: float
    start_mm: float
    """Where the roll starts on the endless web. All other stored positions count from here."""
    length_mm: float = 0.0
    width_mm: float = 0.0
    ended_at: float | None = None
    cameras: int = 1
    """How many must have inspected a place for it to count as inspected."""
    lot: str = ""
    order: str = ""
    shift: str = ""
    operator: str = ""
    settings: str = ""
    """A RollSettings as JSON: the last under which it ran. Empty in a roll of format 1."""


class Defect(Struct, tag="defects", frozen=True):
    id: int
    roll_id: int
    camera: str
    across_mm: float
    along_mm: float
    """With `across_mm`, the corner of the box that is nearest to the origin."""
    width_mm: float
    length_mm: float
    score: float
    label: str
    state: DefectState
    model: str
    article: str
    seen_at: float
    box: int
    """Its sequence number in the PLC's queue."""


class Stretch(Struct, tag="stretches", frozen=True):
    """Consecutive lines of one camera that were inspected, or were not for one reason."""

    id: int
    roll_id: int
    camera: str
    along_mm: float
    length_mm: float
    lines: int
    reason: str
    """A value of flawline.reasons.Reason."""
    unknown_length: bool = False
    """Nobody counted lines here, so any length of web may have passed."""
    passed_mm: float | None = None
    """With `unknown_length`: how much did pass, if the encoder told afterwards. Stored positions leave it out."""


class StoredBlindArea(Struct, tag="blind_areas", frozen=True):
    """A part of the width that one camera could not see. It may overlap others, and stretches of any reason."""

    id: int
    roll_id: int
    camera: str
    across_mm: float
    along_mm: float
    width_mm: float
    length_mm: float
    reason: str
    """A value of flawline.reasons.Reason."""


class Event(Struct, tag="events", frozen=True):
    id: int
    at: float
    roll_id: int
    along_mm: float
    kind: str
    text: str


class Hide(Struct, tag="hides", frozen=True):
    id: int
    roll_id: int
    across_mm: float
    along_mm: float
    width_mm: float
    length_mm: float
    area_mm2: float
    runs: bytes
    """Its outline, as flawline.quality.hides packs it."""


Record = Roll | Defect | Stretch | StoredBlindArea | Event | Hide


class Cursor(Struct):
    """How far a camera's present session has been recorded."""

    pitch_mm: float = 0.0
    session: str = ""
    sequence: int = 0
    origin_mm: float = 0.0
    recorded: int = field(default=0, name="booked")
    """Lines that are recorded as inspected or not."""
    captured: int = 0
    started: bool = False
    finished: bool = False
    stretch: Stretch | None = None


class OpenBlindArea(Struct):
    """A stored blind area that may still grow, on the endless web."""

    id: int
    roll_id: int
    camera: str
    reason: str
    left_mm: float
    top_mm: float
    right_mm: float
    bottom_mm: float
    narrowest_mm: float
    """The least width of any of its bands."""


class AreaCounts(Struct):
    """The area that has passed one camera. Each dictionary is by reason."""

    width_mm: float = 0.0
    area_mm2: dict[str, float] = {}
    waiting_mm: dict[str, float] = {}
    """Lengths that are not yet counted as area."""
    pending_mm2: dict[str, float] = {}
    """Blind area that is yet to be taken out of the inspected area."""


class Stop(Struct, frozen=True):
    """A stop request that is latched."""

    number: int
    reason: str
    defect_id: int | None = None
    withdrawn: bool = False


class Motion(StrEnum):
    RUNNING = "running"
    STILL = "still"
    UNKNOWN = "unknown"


class MotionHistory(Struct):
    """What the PLC has said of the web's motion. Times are on the wall clock, so that they outlast a reboot."""

    last_known: Motion = Motion.UNKNOWN
    known_at: float = 0.0
    unchanged_since: float = 0.0
    running_at: float = 0.0
    speed_in_use: bool = False
    """Whether it has ever given a speed above 0. A PLC that knows no speed may write zeros."""
    has_moved_while_still: bool = False
    """Whether an encoder has shown web running while it said "still". A PLC that knows no motion may write zeros."""
    running_in_use: bool = False
    """Whether `machine_running` has ever been 1."""
    speeds_mm_s: dict[str, float] = {}
    """The last that each free-running camera was given."""


class GapCause(StrEnum):
    NOT_COUNTING = "not counting"
    """The camera or the service was down."""
    NO_SIGNAL = "no signal"
    """A free-running camera was not told of the motion, and kept its last speed."""
    SPEED_REFUSED = "speed refused"
    NO_LINES_OR_SIGNAL = "no lines or signal"
    """No lines came, and nothing said whether the web moved."""
    NO_LINES = "no lines"
    """No lines came, though the machine ran."""


class OpenGap(Struct):
    """A gap of unknown length, of which the PLC or the encoder may yet tell more."""

    stretch: Stretch
    cause: GapCause
    position_mm: float
    """On the endless web."""
    since: float
    begins_roll: bool = False
    encoder_mm: float | None = None
    ended_at: float | None = None
    roll_ended_at: float | None = None
    web_moved: bool = False
    """The PLC gave a speed during it."""


class LastCount(Struct, frozen=True):
    """When a camera last counted lines, and what its encoder read then."""

    at: float
    encoder_mm: float | None = None


class RollStart(StrEnum):
    SETTLED = "settled"
    NAMED = "named"
    """New roll began it."""
    AWAITS_NAME = "awaits name"
    """A change of article began it."""
    AWAITS_ARTICLE = "awaits article"
    """It began while another article's models were loading."""


class Totals(Struct):
    """The counts of one `flawline run`, which outlive a restart of its alarm process."""

    run: str = ""
    lines: dict[str, dict[str, int]] = {}
    """By camera, then by reason."""
    defects: dict[str, int] = {}
    lanes: dict[int, int] = {}
    restarts: dict[str, int] = {}
    stops: int = 0
    first_line_s: float | None = None
    last_verdict_s: float = 0.0
    areas: dict[str, AreaCounts] = {}
    """By camera."""


class State(Struct):
    """All that the alarm process needs to go on where it stopped."""

    cursors: dict[str, Cursor] = {}
    rolls: list[Roll] = []
    """The present roll, last, and any before it that a camera or an open defect has not yet left."""
    edges: dict[str, tuple[float, float, int]] = {}
    """For the present roll's width: each camera's sums of left and right edges, and their count."""
    blind_areas: list[OpenBlindArea] = []
    roll_defects: int = 0
    last_ids: dict[str, int] = {}
    boxes_taken: int = 0
    stops: list[Stop] = []
    stop_reason: str = ""
    """Format 1 had this in place of `stops`."""
    loss: str = ""
    motion: MotionHistory = field(default_factory=MotionHistory)
    gaps: list[OpenGap] = []
    last_counts: dict[str, LastCount] = {}
    roll_start: RollStart = RollStart.SETTLED
    new_roll_asked: bool = False
    article_asked: str | int = 0
    """These two were accepted, and are yet to be carried out."""
    article: str = ""
    configured_article: str = ""
    totals: Totals | None = None
