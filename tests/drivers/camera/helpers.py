"""What the cameras' tests share."""

from contextlib import closing
from pathlib import Path

import genicam
import numpy as np

from flawline_drivers.camera import open_camera
from flawline_drivers.camera.base import CameraContext, End, Frame
from flawline_models.images import find_images, read_image

VIKY = Path(genicam.__file__).with_name("viky.cti")


def opened(settings, **context):
    return closing(open_camera(settings, CameraContext(find_images, read_image, **context)))


def to_the_end(settings, **context):
    events = []
    with opened(settings, **context) as camera:
        while not isinstance(event := camera.read(1), End):
            events += [event] if event else []
    return events


def length(event):
    return len(event.pixels) if isinstance(event, Frame) else event.lines


def numbered(first, count, width=16):
    """Lines whose first three pixels hold their number."""
    pixels = np.full((count, width), 128, np.uint8)
    pixels[:, :3] = np.arange(first, first + count, dtype="<u4").view(np.uint8).reshape(-1, 4)[:, :3]
    return pixels


def numbers(pixels):
    return pixels[:, :3].astype(int) @ [1, 1 << 8, 1 << 16]


def slips(events):
    """For every line seen, its number less its place by the count of lines seen and lost."""
    place, found = 0, []
    for event in events:
        if isinstance(event, Frame):
            found += (numbers(event.pixels) - np.arange(place, place + length(event))).tolist()
        place += length(event)
    return np.array(found)
