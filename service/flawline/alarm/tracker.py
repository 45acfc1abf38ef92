"""From findings to defects that keep their identity: from first sight, through provisional verdicts, to their end."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from flawline.store.records import DefectState
from flawline_models.core.classifier import GOOD
from flawline_models.core.detector import Finding
from flawline_models.core.stitching import FindingGroup, Stitcher
from flawline_models.core.strips import Pixels


@dataclass(frozen=True, slots=True)
class Sighting(Finding):
    """A finding in millimetres on the endless web."""

    camera: str = ""
    model: str = ""
    picture: Pixels | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Track:
    """A defect as far as it is known."""

    id: int
    state: DefectState
    left: float
    top: float
    right: float
    bottom: float
    label: str
    strongest: Sighting


class Tracker:
    def __init__(self, pixel_mm: tuple[float, float], next_id: Callable[[], int]) -> None:
        self.stitcher = Stitcher[Sighting]((0, 0), pixel_mm)
        self.min_size_mm = 0.0
        self._next_id = next_id
        self._provisional: dict[str, list[Sighting]] = {}
        self._live: dict[int, Track] = {}

    def restore(self, tracks: Iterable[Track]) -> None:
        """Take up the defects that an earlier process left unsettled, so that each goes on under its id."""
        for track in tracks:
            self._live[track.id] = track
            if track.state == "open":
                self.stitcher.add(track.strongest, track.strongest.camera).tags.add(track.id)
            else:
                self._provisional.setdefault(track.strongest.camera, []).append(track.strongest)

    def add(self, sightings: Iterable[Sighting]) -> None:
        """Final findings, band by band. Ids are given in that order, so they do not depend on the strips either."""
        for sighting in sightings:
            group = self.stitcher.add(sighting, sighting.camera)
            if not group.tags and self._counts(group):
                group.tags.add(self._identify(group, {tag for other in self.stitcher.open for tag in other.tags}))

    def set_provisional(self, camera: str, sightings: list[Sighting]) -> None:
        """These replace the camera's earlier provisional findings."""
        self._provisional[camera] = sightings

    def keep_provisional(self, camera: str) -> None:
        """No final verdict will come on these lines, so the provisional one stands."""
        self.add(self._provisional.pop(camera, ()))

    def settle(self, horizon_mm: float) -> list[Track]:
        """The defects that are new or have changed, given that no later finding starts before the horizon."""
        tracks = {}
        for groups, state in ((self.stitcher.close(horizon_mm), "final"), (self.stitcher.open, "open")):
            for group in groups:
                if group.tags and self._counts(group):
                    tracks[min(group.tags)] = self._track(min(group.tags), state, group)  # type: ignore[arg-type]
        if any(self._provisional.values()):
            trial = self.stitcher.fork()
            for camera, sightings in self._provisional.items():
                for sighting in sightings:
                    trial.add(sighting, camera)
            for group in filter(self._counts, trial.open):
                number = min(group.tags) if group.tags else self._identify(group, set(tracks))
                tracks[number] = self._track(number, "open" if group.tags else "provisional", group)
        changes = [track for track in tracks.values() if track != self._live.get(track.id)]
        for gone in (track for track in self._live.values() if track.id not in tracks):
            fate: DefectState = "merged" if any(self._near(gone, track) for track in tracks.values()) else "withdrawn"
            changes.append(self._track(gone.id, fate, gone))
        self._live = {number: track for number, track in tracks.items() if track.state != "final"}
        return changes

    def _counts(self, group: FindingGroup[Sighting]) -> bool:
        size_mm = max(group.right - group.left, group.bottom - group.top)
        return group.strongest.score >= 1 and group.strongest.name != GOOD and size_mm >= self.min_size_mm - 1e-6

    def _identify(self, group: FindingGroup[Sighting], taken: set[int]) -> int:
        """The id of the provisional defect that this group confirms, or a new one."""
        for track in self._live.values():
            if track.state == "provisional" and track.id not in taken and self._near(track, group):
                return track.id
        return self._next_id()

    def _near(self, a: Track, b: Track | FindingGroup[Sighting]) -> bool:
        across, along = (gap * size for gap, size in zip(self.stitcher.join_px, self.stitcher.pixel, strict=True))
        return max(a.left - b.right, b.left - a.right) <= across and max(a.top - b.bottom, b.top - a.bottom) <= along

    def _track(self, number: int, state: DefectState, of: Track | FindingGroup[Sighting]) -> Track:
        label = of.label if isinstance(of, Track) else of.label(*self.stitcher.pixel)
        return Track(number, state, of.left, of.top, of.right, of.bottom, label, of.strongest)
