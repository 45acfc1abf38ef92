"""The entries of an SQLite table or index, as far as its pages can be read."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from flawline.store.columns import SqlValue
from flawline.store.integrity import ZEROED_END
from flawline.store.pages import PageFile

_INDEX_INTERIOR, _TABLE_INTERIOR, _INDEX_LEAF, _TABLE_LEAF = 2, 5, 10, 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_UNREADABLE = (ValueError, IndexError, KeyError, struct.error)


class TreeEntry(NamedTuple):
    rowid: int | None
    """None in an index."""
    values: list[SqlValue]


def read_tree(file: PageFile, root: int) -> Iterator[TreeEntry | None]:
    """The highest key first. None stands for each place where entries cannot be read."""
    return _read_page(file, root, set())


def read_leaves(file: PageFile) -> Iterator[tuple[int, TreeEntry]]:
    """The number and the last row of each page that holds a table's rows, whether or not a tree leads to it."""
    for number in range(2, file.count + 1):
        if file.page(number)[0] == _TABLE_LEAF and (entry := next(filter(None, read_tree(file, number)), None)):
            yield number, entry


def _read_page(file: PageFile, number: int, seen: set[int]) -> Iterator[TreeEntry | None]:
    page, header = file.page(number), 100 if number == 1 else 0
    kind, cells = page[header], int.from_bytes(page[header + 3 : header + 5])
    is_interior = kind in (_INDEX_INTERIOR, _TABLE_INTERIOR)
    first_offset = header + (12 if is_interior else 8)
    is_page = (is_interior or kind in (_INDEX_LEAF, _TABLE_LEAF)) and first_offset + 2 * cells <= len(page)
    if number in seen or not number:
        yield None
        return
    seen.add(number)
    if not is_page or not file.is_whole(number):
        yield from _read_orphans(file, number, seen)
        return
    if is_interior:
        yield from _read_page(file, int.from_bytes(page[header + 8 : header + 12]), seen)
    for offset in reversed(struct.unpack_from(f">{cells}H", page, first_offset)):
        if kind != _TABLE_INTERIOR:
            try:
                yield _read_cell(file, page, offset + 4 * is_interior, has_rowid=kind == _TABLE_LEAF)
            except _UNREADABLE:
                yield None
        if is_interior:
            yield from _read_page(file, int.from_bytes(page[offset : offset + 4]), seen)


def _read_orphans(file: PageFile, parent: int, seen: set[int]) -> Iterator[TreeEntry | None]:
    """A table's interior page holds no rows, so none is lost with it if all of its children are known."""
    children = file.children(parent)
    peeked = set(seen) if children else seen  # Looking ahead must not mark pages as read.
    firsts = {child: next(filter(None, _read_page(file, child, peeked)), None) for child in children}
    rowids = {child: first.rowid for child, first in firsts.items() if first and first.rowid is not None}
    if not rowids or not file.has_whole_pointer_map:
        yield None
    for child in sorted(children, key=lambda child: rowids.get(child, 0), reverse=True):
        yield from _read_page(file, child, seen)


def _read_cell(file: PageFile, page: bytes, offset: int, *, has_rowid: bool) -> TreeEntry:
    if offset < 8:
        raise ValueError("the cell lies in the page's header")
    size, offset = _varint(page, offset)
    rowid, offset = _varint(page, offset) if has_rowid else (None, offset)
    room = len(page)
    most_local, least_local = room - 35 if has_rowid else (room - 12) * 64 // 255 - 23, (room - 12) * 32 // 255 - 23
    local = size
    if size > most_local and (local := least_local + (size - least_local) % (room - 4)) > most_local:
        local = least_local
    payload, next_page = bytearray(page[offset : offset + local]), page[offset + local : offset + local + 4]
    while len(payload) < size <= file.count * room:
        if not file.is_whole(number := int.from_bytes(next_page)):
            raise ValueError("an overflow page is missing")
        overflow = file.page(number)
        payload += overflow[4 : 4 + size - len(payload)]
        next_page = overflow[:4]
    if payload.endswith(ZEROED_END):
        raise ValueError("an overflow page is zeroed")
    return TreeEntry(rowid, _values(bytes(payload)))


def _values(payload: bytes) -> list[SqlValue]:
    start, offset = _varint(payload, 0)
    header_end = start
    values: list[SqlValue] = []
    while offset < header_end:
        serial_type, offset = _varint(payload, offset)
        if serial_type >= 12:
            data = payload[start : (start := start + (serial_type - 12) // 2)]
            values.append(data.decode() if serial_type % 2 else data)
        elif serial_type == 7:
            values.append(struct.unpack(">d", payload[start : (start := start + 8)])[0])
        elif serial_type in _INTEGER_BYTES:
            values.append(int.from_bytes(payload[start : (start := start + _INTEGER_BYTES[serial_type])], signed=True))
        else:
            values.append({0: None, 8: 0, 9: 1}[serial_type])
    if start != len(payload) or not values:
        raise ValueError("the values do not fill the record")
    return values


def _varint(data: bytes, offset: int) -> tuple[int, int]:
    """The number, and the offset after it."""
    number = 0
    for index in range(offset, offset + 8):
        number = number << 7 | data[index] & 0x7F
        if data[index] < 0x80:
            return number, index + 1
    return int.from_bytes((number << 8 | data[offset + 8]).to_bytes(8), signed=True), offset + 9
