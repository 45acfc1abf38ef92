"""The `replay` driver: pictures or a recording, played as a web."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from flawline_drivers.camera import recording
from flawline_drivers.camera.base import CameraContext, Lost, Pixels
from flawline_drivers.camera.pacing import PacedCamera, SourceSection, SourceSections
from flawline_drivers.camera.settings import ReplaySettings
from flawline_drivers.errors import SetupError

CACHE_BYTES = 256 << 20
_READ_AHEAD = 3


@dataclass
class _ReplayImage:
    read: Callable[[], Pixels]
    break_after: bool
    known_lines: int | None = None
    cached: Pixels | None = None

    @property
    def lines(self) -> int:
        return self.known_lines or len(self.load())

    def load(self) -> Pixels:
        pixels = self.read() if self.cached is None else self.cached
        pixels.flags.writeable = False
        self.known_lines = len(pixels)
        return pixels


_PlaylistItem = _ReplayImage | Lost


def open_replay(settings: ReplaySettings, context: CameraContext) -> PacedCamera:
    if (settings.path / recording.INDEX).is_file():
        items = _recording_playlist(settings)
    else:
        files = context.find_images(settings.path)
        items = [_ReplayImage(partial(context.read_image, file), break_after=True) for file in files]

    free_bytes = CACHE_BYTES
    for item in items:
        if isinstance(item, _ReplayImage) and free_bytes > 0:
            item.cached = item.load()
            free_bytes -= item.cached.nbytes

    index, skip = 0, context.resume_line
    total = len(items) * settings.repeat
    while skip and index < total and skip >= (lines := items[index % len(items)].lines):
        index, skip = index + 1, skip - lines
    playlist = (items[number % len(items)] for number in range(index, total))
    return PacedCamera(_play(playlist, skip), settings.line_rate_hz)


def _recording_playlist(settings: ReplaySettings) -> list[_PlaylistItem]:
    header, rows = recording.read_index(settings.path)
    for key in ("mm_per_px", "mm_per_line"):
        if not math.isclose(recorded := getattr(header, key), getattr(settings, key), rel_tol=1e-3):
            raise SetupError(key, f"{settings.path} was recorded at {recorded:g}. Set {key} = {recorded:g}.")
    items: list[_PlaylistItem] = []
    for row in rows:
        if row.file and (file := settings.path / row.file).exists():
            read = partial(recording.read_strip, file, row.lines)
            items.append(_ReplayImage(read, row.break_after or row is rows[-1], row.lines))
        else:
            items.append(Lost(row.lines, row.loss_reason))
    if not any(isinstance(item, _ReplayImage) for item in items):
        raise SetupError("path", f"{settings.path} is a recording with no strips. Record again while the web moves.")
    return items


def _play(playlist: Iterator[_PlaylistItem], skip: int) -> SourceSections:
    """Pictures that are not in the cache are decoded a little ahead, in threads."""
    with ThreadPoolExecutor(_READ_AHEAD) as readers:
        ahead: deque[tuple[_PlaylistItem, Future[Pixels] | None]] = deque()
        while True:
            for item in islice(playlist, _READ_AHEAD - len(ahead)):
                reading = readers.submit(item.load) if isinstance(item, _ReplayImage) and item.cached is None else None
                ahead.append((item, reading))
            if not ahead:
                return
            item, reading = ahead.popleft()
            if isinstance(item, Lost):
                yield replace(item, lines=item.lines - skip)
            else:
                while reading and not reading.done():
                    wait([reading], timeout=0.02)
                    yield None
                pixels = (reading.result() if reading else item.load())[skip:]
                yield SourceSection(len(pixels), partial(_slice_lines, pixels), item.break_after)
            skip = 0


def _slice_lines(pixels: Pixels, first: int, count: int) -> Pixels:
    return pixels[first : first + count]
