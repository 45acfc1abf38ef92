"""The account of the web: where each camera stands, which roll that is, and what became of every line."""

import math
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from flawline.store.records import Cursor, Event, Record, Roll, State, Stretch, Totals
from flawline_drivers.camera.base import CommonCameraSettings


class Ledger:
    """Positions are millimetres on one endless web, which goes on across rolls and restarts."""

    def __init__(self, state: State, totals: Totals, cameras: Sequence[CommonCameraSettings]) -> None:
        self._state, self._totals = state, totals
        self._pitch_mm = {camera.name: camera.mm_per_line for camera in cameras}
        self._records: dict[tuple[type, int], Record] = {}
        state.cursors = {name: state.cursors.get(name) or Cursor() for name in self._pitch_mm}
        for name, cursor in state.cursors.items():
            totals.lines.setdefault(name, {})
            if cursor.pitch_mm != self._pitch_mm[name]:
                end_mm = cursor.origin_mm + cursor.captured * cursor.pitch_mm
                state.cursors[name] = Cursor(self._pitch_mm[name], origin_mm=end_mm, stretch=cursor.stretch)

    @property
    def roll(self) -> Roll:
        return self._state.rolls[-1]

    @property
    def front_mm(self) -> float:
        """The farthest position that a camera has captured."""
        ends = (cursor.origin_mm + cursor.captured * cursor.pitch_mm for cursor in self._state.cursors.values())
        return max(*ends, *(roll.start_mm + roll.length_mm for roll in self._state.rolls[-1:]), 0.0)

    def booked_mm(self, camera: str) -> float:
        cursor = self._state.cursors[camera]
        return cursor.origin_mm + cursor.booked * cursor.pitch_mm

    def roll_at(self, position_mm: float) -> Roll:
        rolls = self._state.rolls
        return next((roll for roll in reversed(rolls) if roll.start_mm <= position_mm + 1e-6), rolls[0])

    def boundaries_mm(self) -> list[float]:
        """Where the rolls start that some camera may not have reached."""
        return [roll.start_mm for roll in self._state.rolls[1:]]

    def book(self, camera: str, lines: int, reason: str) -> None:
        """Settle the camera's next lines, in the rolls to which they belong."""
        cursor, counts = self._state.cursors[camera], self._totals.lines[camera]
        while lines:
            start_mm = self.booked_mm(camera)
            roll = self.roll_at(start_mm)
            ahead = (math.ceil((edge - start_mm) / cursor.pitch_mm - 1e-3) for edge in self.boundaries_mm())
            part = min(lines, next((count for count in ahead if count > 0), lines))
            last = cursor.stretch
            if last is None or (last.roll_id, last.reason, last.unknown_length) != (roll.id, reason, False):
                last = self._new_stretch(camera, reason, unknown_length=False)
            cursor.stretch = replace(last, lines=last.lines + part, length_mm=(last.lines + part) * cursor.pitch_mm)
            self.keep(cursor.stretch)
            cursor.booked += part
            cursor.captured = max(cursor.captured, cursor.booked)
            counts[reason] = counts.get(reason, 0) + part
            lines -= part
        if (length_mm := self.booked_mm(camera) - self.roll.start_mm) > self.roll.length_mm:
            self._update_roll(length_mm=length_mm)

    def interrupt(self, camera: str, reason: str) -> None:
        """The camera's session is over: its unsettled lines were not inspected, and nobody counts what passes now."""
        cursor = self._state.cursors[camera]
        self.book(camera, cursor.captured - cursor.booked, reason)
        if cursor.started and not cursor.finished and not (cursor.stretch and cursor.stretch.unknown_length):
            cursor.stretch = self._new_stretch(camera, reason, unknown_length=True)
            self.keep(cursor.stretch)
        cursor.started = False

    def begin_session(self, camera: str, session: str) -> None:
        old = self._state.cursors[camera]
        self._state.cursors[camera] = Cursor(
            old.pitch_mm, session, origin_mm=self.booked_mm(camera), stretch=old.stretch
        )

    def catch_up(self, camera: str, reason: str) -> None:
        """Move a camera that has not started to where the others are, booking what it missed."""
        cursor = self._state.cursors[camera]
        cursor.origin_mm += max(0.0, self._state.rolls[0].start_mm - self.booked_mm(camera))
        if (lines := round((self.front_mm - self.booked_mm(camera)) / cursor.pitch_mm)) > 0:
            if (last := cursor.stretch) and last.unknown_length:
                cursor.stretch = replace(last, unknown_length=False, reason=reason)
            self.book(camera, lines, reason)
        cursor.origin_mm, cursor.booked, cursor.captured = self.booked_mm(camera), 0, 0

    def note_edges(self, camera: str, left_mm: float, right_mm: float, bands: int) -> None:
        """Add up the material's edges, given their sums over some bands."""
        edges = self._state.edges
        left, right, count = edges.get(camera, (0.0, 0.0, 0))
        edges[camera] = (left + left_mm, right + right_mm, count + bands)
        width_mm = max(right / n for _, right, n in edges.values()) - min(left / n for left, _, n in edges.values())
        if abs(width_mm - self.roll.width_mm) >= 0.05:
            self._update_roll(width_mm=round(width_mm, 1))

    def begin_roll(self, name: str, article: str, wall_s: float) -> None:
        """It starts at the camera's line of sight. A roll with no length yet is renamed instead."""
        state, start_mm = self._state, self.front_mm
        name = name.strip() or datetime.fromtimestamp(wall_s).strftime("%Y%m%d-%H%M%S")
        if state.rolls and self.roll.ended_at is None:
            if start_mm <= self.roll.start_mm:
                for cursor in state.cursors.values():
                    if cursor.stretch and cursor.stretch.unknown_length:
                        cursor.stretch = replace(cursor.stretch, unknown_length=False)
                        self.keep(cursor.stretch)
                self._update_roll(name=name, article=article, started_at=wall_s, cameras=len(state.cursors))
                return
            self.end_roll(wall_s)
        else:
            state.rolls.clear()
        state.rolls.append(Roll(state.next_id("roll"), name, article, wall_s, start_mm, cameras=len(state.cursors)))
        state.edges, state.roll_defects = {}, 0
        self.keep(self.roll)

    def end_roll(self, wall_s: float) -> None:
        self._update_roll(length_mm=self.front_mm - self.roll.start_mm, ended_at=wall_s)

    def set_article(self, article: str) -> None:
        self._update_roll(article=article)

    def forget_rolls(self, horizon_mm: float) -> None:
        while len(self._state.rolls) > 1 and self._state.rolls[1].start_mm < horizon_mm:
            del self._state.rolls[0]

    def log(self, kind: str, text: str, wall_s: float) -> None:
        along_mm = self.front_mm - self.roll.start_mm
        self.keep(Event(self._state.next_id("event"), wall_s, self.roll.id, along_mm, kind, text))

    def keep(self, record: Record) -> None:
        self._records[type(record), record.id] = record

    def take_records(self) -> list[Record]:
        records, self._records = list(self._records.values()), {}
        return records

    def _new_stretch(self, camera: str, reason: str, *, unknown_length: bool) -> Stretch:
        roll = self.roll_at(start_mm := self.booked_mm(camera))
        along_mm = max(0.0, start_mm - roll.start_mm)
        return Stretch(self._state.next_id("stretch"), roll.id, camera, along_mm, 0.0, 0, reason, unknown_length)

    def _update_roll(self, **changes: object) -> None:
        self._state.rolls[-1] = replace(self.roll, **changes)
        self.keep(self.roll)
