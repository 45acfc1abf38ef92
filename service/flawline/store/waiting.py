"""The records that wait in memory for the database, and the count of those that will never reach it."""

from collections import Counter
from collections.abc import Iterable

from flawline.store.records import Record, Roll

MAX_WAITING_RECORDS = 200_000


class WaitingRecords:
    def __init__(self) -> None:
        self.records: dict[tuple[type, int], Record] = {}
        self.lost: Counter[int] = Counter()
        """By the id of their roll."""
        self._overflowing = False

    def __bool__(self) -> bool:
        return bool(self.records or self.lost)

    def add(self, records: Iterable[Record]) -> bool:
        """True if this began to lose records for want of room."""
        was_overflowing = self._overflowing
        for record in records:
            key = (type(record), record.id)
            if isinstance(record, Roll) or key in self.records or len(self.records) < MAX_WAITING_RECORDS:
                self.records[key] = record
            else:
                self.lost[record.roll_id] += 1
                self._overflowing = True
        return self._overflowing and not was_overflowing

    def carry_over(self, rolls: Iterable[Roll]) -> list[int]:
        """Give a new database the rows of these rolls. Gives the ids of all rolls that go on in it.

        Each counts one lost record for its part in the old database, and so is not graded.
        """
        self.add(rolls)
        roll_ids = {record.id if isinstance(record, Roll) else record.roll_id for record in self.records.values()}
        self.lost.update(roll_ids)
        return sorted(roll_ids)

    def copy(self) -> WaitingRecords:
        copy = WaitingRecords()
        copy.records, copy.lost = self.records.copy(), self.lost.copy()
        return copy

    def remove(self, written: WaitingRecords) -> None:
        """A record that has changed since it was copied goes on waiting."""
        self.records = {key: record for key, record in self.records.items() if written.records.get(key) is not record}
        self.lost -= written.lost
        self._overflowing = False
