"""The interface that every PLC driver implements, and the values that cross it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol


class Fault(IntEnum):
    """The most serious thing that is wrong. Codes below STORE also clear "inspection OK"."""

    NONE = 0
    STARTING = 1
    SERVICE = 2
    CAMERA = 3
    LIGHT = 4
    NO_WORKER = 5
    OVERLOAD = 6
    LOST_FRAMES = 7
    NO_MATERIAL = 8
    WRONG_ARTICLE = 9
    NO_LINES = 10
    """The PLC says that the machine runs, but no lines come."""
    MOTION_UNKNOWN = 11
    """Nothing says whether the web moves, and a camera cannot tell by itself."""
    SPEED_REFUSED = 12
    STORE = 20
    CONFIG_REFUSED = 21
    BLIND_COLUMN = 22
    """Dirt on the lens or dead pixels hide a narrow column of the web."""

    @property
    def label(self) -> str:
        """Its name in JSON and in the metrics."""
        return self.name.lower()


@dataclass(frozen=True, slots=True)
class Outputs:
    """The line's signals. The defaults are the safe state."""

    inspection_ok: bool = False
    warning: bool = False
    stop_request: bool = False
    marker: bool = False
    fault: Fault = Fault.STARTING
    position_mm: float = 0.0
    """Of the camera's line of sight, from the start of the roll."""
    article_number: int = 0
    roll_number: int = 0
    roll_defects: int = 0
    stop_number: int = 0
    """Of the newest stop request that is latched, or 0."""
    boxes_lost: int = 0
    """Those that an earlier process queued, and that cannot be offered again."""


@dataclass(frozen=True, slots=True)
class DefectBox:
    """A defect as it was when first seen."""

    sequence: int
    """Counts the boxes given to the PLC from 1, without gaps, across restarts too."""
    defect_id: int
    across_mm: float
    along_mm: float
    width_mm: float
    length_mm: float
    score: float
    class_number: int
    label: str
    roll_number: int = 0
    withdrawn: bool = False


@dataclass(frozen=True, slots=True)
class Inputs:
    acknowledge: bool = False
    """Given once for each press."""
    stop_seen: int | None = None
    """With `acknowledge`: the `stop_number` that the PLC had seen when it pressed."""
    new_roll: bool = False
    """Given once for each press."""
    article_number: int | None = None
    """Given once each time that the PLC asks for another article, and as 0 when it takes its request back."""
    machine_running: bool | None = None
    speed_mm_s: float | None = None
    """Both are None until the PLC has given them. A standstill is None again once the PLC has long been silent."""
    connected: bool = False
    """Whether a PLC has talked to us in the last few seconds."""
    boxes_taken: int = 0
    """The sequence number of the last box that the PLC has taken from the queue, or 0."""


class Plc(Protocol):
    """Serves from a thread of its own, from its constructor on. No method waits for the network."""

    def exchange(self, outputs: Outputs) -> Inputs:
        """Set the signals and advance the heartbeat. If not called for a second, the PLC sees Fault.SERVICE.

        Raises DeviceError only if the driver's own thread has crashed, never because the PLC is away.
        """

    def report(self, box: DefectBox) -> None:
        """Queue a box. A full queue drops its oldest waiting box and counts an overflow."""

    def withdraw(self, defect_id: int) -> None:
        """Mark the box of a defect that the final verdict did not confirm."""

    def close(self) -> None:
        """Leave the signals in the safe state, and stop. `exchange` still gives the commands that were accepted."""
