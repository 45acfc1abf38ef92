"""The records that wait for the journal, and the ids of new ones."""

from collections.abc import Mapping

from flawline.store.records import Record


class PendingRecords:
    def __init__(self, last_ids: Mapping[str, int]) -> None:
        self.last_ids = dict(last_ids)
        self._records: dict[tuple[type, int], Record] = {}

    def next_id(self, kind: str) -> int:
        self.last_ids[kind] = self.last_ids.get(kind, 0) + 1
        return self.last_ids[kind]

    def add(self, record: Record) -> None:
        """It replaces a waiting record of its type and id."""
        self._records[type(record), record.id] = record

    def take(self) -> list[Record]:
        records, self._records = list(self._records.values()), {}
        return records
