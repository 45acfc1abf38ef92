"""Where each roll lies on the endless web, and how wide it is."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import asdict, replace

from flawline.alarm.pending import PendingRecords
from flawline.ipc.messages import NewRoll
from flawline.store.records import Roll, State


class RollRecorder:
    def __init__(self, state: State, records: PendingRecords, cameras: int) -> None:
        self.rolls = list(state.rolls)
        self.edge_sums = dict(state.edges)
        self._records, self._cameras = records, cameras

    @property
    def present(self) -> Roll:
        return self.rolls[-1]

    @property
    def latest(self) -> Roll | None:
        """The present roll, or None before the first."""
        return self.present if self.rolls else None

    @property
    def is_open(self) -> bool:
        """Whether there is a roll that has not ended."""
        return bool(self.rolls) and self.present.ended_at is None

    @property
    def end_mm(self) -> float:
        return self.present.start_mm + self.present.length_mm if self.rolls else 0.0

    @property
    def boundaries_mm(self) -> list[float]:
        """Where the rolls start that some camera may not have reached."""
        return [roll.start_mm for roll in self.rolls[1:]]

    def at(self, position_mm: float) -> Roll:
        return next((roll for roll in reversed(self.rolls) if roll.start_mm <= position_mm + 1e-6), self.rolls[0])

    def begin(self, details: NewRoll, article: str, start_mm: float, wall_s: float) -> bool:
        """False if the present roll has no length yet, and so was renamed instead."""
        if not self.is_open:
            self.rolls.clear()
        elif start_mm > self.present.start_mm:
            self.end(start_mm, wall_s)
        else:
            self._update(article=article, started_at=wall_s, cameras=self._cameras)
            self.describe(details)
            return False
        self.rolls.append(Roll(self._records.next_id("roll"), "", article, wall_s, start_mm, cameras=self._cameras))
        self.edge_sums = {}
        self.describe(details)
        return True

    def describe(self, details: NewRoll) -> None:
        """Without a name, the present roll is called after its start."""
        given = asdict(details)
        started = datetime.fromtimestamp(self.present.started_at)
        self._update(**given | {"name": given["name"] or f"{started:%Y%m%d-%H%M%S}"})

    def end(self, end_mm: float, wall_s: float) -> None:
        self._update(length_mm=end_mm - self.present.start_mm, ended_at=wall_s)

    def extend_to(self, position_mm: float) -> None:
        if (length_mm := position_mm - self.present.start_mm) > self.present.length_mm:
            self._update(length_mm=length_mm)

    def set_article(self, article: str, settings: str) -> None:
        self._update(article=article, settings=settings)

    def add_edges(self, camera: str, edges_mm: Sequence[tuple[float, float]]) -> None:
        """The material's left and right edge in each of some bands."""
        left_mm, right_mm = (sum(side) for side in zip(*edges_mm, strict=True))
        left, right, count = self.edge_sums.get(camera, (0.0, 0.0, 0))
        self.edge_sums[camera] = (left + left_mm, right + right_mm, count + len(edges_mm))
        sums = self.edge_sums.values()
        width_mm = max(right / count for _, right, count in sums) - min(left / count for left, _, count in sums)
        if abs(width_mm - self.present.width_mm) >= 0.05:
            self._update(width_mm=round(width_mm, 1))

    def forget_before(self, horizon_mm: float) -> None:
        while len(self.rolls) > 1 and self.rolls[1].start_mm < horizon_mm:
            del self.rolls[0]

    def _update(self, **changes: object) -> None:
        self.rolls[-1] = replace(self.present, **changes)
        self._records.add(self.present)
