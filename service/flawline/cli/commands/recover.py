"""`flawline recover`."""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import LineFile

MAX_LISTED_ROLLS = 20

app = typer.Typer()

_File = Annotated[
    Path | None,
    typer.Argument(metavar="[FILE]", help="A damaged database or a backup. All that the line set aside, if left out."),
]


@app.command()
def recover(line: LineFile, file: _File = None) -> None:
    """Copy what can be read from a damaged roll database into the live one, also while the line runs."""
    from flawline.config.last_good import running_config
    from flawline.errors import LineError
    from flawline.quality.rolls import reading
    from flawline.quality.upgrade import store_missing_settings
    from flawline.store import recovery
    from flawline.store.set_aside import damaged_files

    config = running_config(line)
    data_dir = config.line.data_dir
    if not (files := [file] if file else damaged_files(data_dir)):
        raise LineError(
            f"{data_dir}: no damaged database is set aside here. The line does that when it runs. "
            "To recover another file, name it."
        )
    refusals, doubtful, size_gb = [], set[int](), 0.0
    for each in files:
        try:
            report = recovery.recover(data_dir, each)
        except LineError as error:
            refusals.append(str(error))
            continue
        doubtful.update(report.incomplete_rolls)
        size_gb = max(size_gb, report.database_bytes / 1e9)
        _print("File", str(each))
        _print("Copied", ", ".join(f"{name} {number}" for name, number in (+report.copied).items()) or "nothing new")
        _print("Could not read", ", ".join(report.unreadable) or "nothing")
    store_missing_settings(config)
    if doubtful:  # One file may have had what another lacked.
        with reading(data_dir) as database:
            rolls = [f"id:{roll_id}" for roll_id in recovery.incomplete_rolls(database, doubtful)]
        more = f" and {len(rolls) - MAX_LISTED_ROLLS} more" if len(rolls) > MAX_LISTED_ROLLS else ""
        if rolls:
            _print("Not graded", ", ".join(rolls[:MAX_LISTED_ROLLS]) + more)
    if size_gb > config.storage.max_gb:
        _print(
            "Too large",
            f"The database has reached {size_gb:.3g} GB, so the line deletes its oldest pictures and rolls. "
            "To keep them, raise storage.max_gb, restart the line, and run `flawline recover` again.",
        )
    if refusals:
        raise LineError("\n".join(refusals))


def _print(name: str, text: str) -> None:
    print(f"{name + ':':16}{text}")
