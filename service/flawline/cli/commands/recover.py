"""`flawline recover`."""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import LineFile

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
    refusals = []
    for each in files:
        try:
            report = recovery.recover(data_dir, each)
        except LineError as error:
            refusals.append(str(error))
            continue
        rows = {
            "File": str(each),
            "Copied": ", ".join(f"{name} {number}" for name, number in (+report.copied).items()) or "nothing new",
            "Could not read": ", ".join(report.unreadable) or "nothing",
            "Not graded": ", ".join(f"id:{roll_id}" for roll_id in report.incomplete_rolls),
        }
        print(*(f"{name + ':':16}{text}" for name, text in rows.items() if text), sep="\n")
    store_missing_settings(config)
    if refusals:
        raise LineError("\n".join(refusals))
