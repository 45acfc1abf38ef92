"""Telling damage to a database from other errors, such as a full disk or missing rights."""

import sqlite3

import msgspec


class DatabaseDamage(sqlite3.DatabaseError):
    """Damage for which SQLite raises no error of its own."""


def is_damage(error: BaseException) -> bool:
    if isinstance(error, DatabaseDamage | msgspec.DecodeError | UnicodeDecodeError):
        return True
    if not isinstance(error, sqlite3.DatabaseError):
        return False
    name = getattr(error, "sqlite_errorname", "")
    damaged = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_SHORT_READ", "SQLITE_IOERR_CORRUPTFS")
    # These two have no code of their own.
    return name.startswith(damaged) or str(error).startswith(("unsupported file format", "Could not decode to UTF-8"))
