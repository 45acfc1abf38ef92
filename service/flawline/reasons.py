"""What can become of a camera's lines. The values are stored, and shown in reports and metrics."""

from enum import StrEnum


class Reason(StrEnum):
    """That lines were inspected, or why they were not."""

    INSPECTED = "inspected"
    OVERLOAD = "overload"
    LOST_FRAME = "lost frame"
    DEAD_WORKER = "dead worker"
    DETECTOR_ERROR = "detector error"
    DARK = "dark"
    SATURATED = "saturated"
    NO_MATERIAL = "no material"
    WRONG_ARTICLE = "wrong article"
    LIGHT_STEP = "light step"
    LOST_PACKETS = "lost packets"
    DIRTY_LENS = "dirty lens"
    DEAD_PIXELS = "dead pixels"
    CAMERA_FAULT = "camera fault"
    SERVICE_DOWN = "service down"
    MOTION_UNKNOWN = "motion unknown"


NOT_INSPECTED = tuple(reason for reason in Reason if reason is not Reason.INSPECTED)
NARROW = (Reason.DIRTY_LENS, Reason.DEAD_PIXELS)
"""These hide only a narrow column of the web. A blind area with any other reason is wide."""
