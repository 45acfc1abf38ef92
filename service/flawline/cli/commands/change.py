"""`flawline correct`, `flawline regrade` and `flawline gap`"""

import getpass
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flawline.cli.options import LineFile
from flawline.errors import LineError

if TYPE_CHECKING:
    from flawline.config import LineConfig
    from flawline.quality.assessment import Assessment

app = typer.Typer()

RollName = Annotated[str, typer.Argument(metavar="ROLL", help="A name or id.")]
By = Annotated[str, typer.Option(metavar="NAME", help="Who makes the change, for the roll's log.")]
Detail = Annotated[str | None, typer.Option(metavar="TEXT", help='The right value; "" for none.')]


@app.command()
def correct(
    line: LineFile,
    roll: RollName,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="The right name.")] = None,
    article: Annotated[str | None, typer.Option(metavar="TEXT", help="The roll is then graded as this one.")] = None,
    lot: Detail = None,
    order: Detail = None,
    shift: Detail = None,
    operator: Detail = None,
    by: By = "",
) -> None:
    """Correct a roll's name, article, lot, order, shift or operator."""
    from flawline.quality.changes import correct_roll

    given = {"name": name, "article": article, "lot": lot, "order": order, "shift": shift, "operator": operator}
    if not (details := {key: text for key, text in given.items() if text is not None}):
        raise LineError(f"Say what to correct, with one or more of {', '.join(f'--{key}' for key in given)}.")
    config, roll_id = _find(line, roll)
    if correct_roll(config, roll_id, details, _author(by), time.time()):
        _show_last_change(config, roll_id)
    else:
        print("The roll has these details already, so nothing was changed.")


@app.command()
def regrade(line: LineFile, roll: RollName, by: By = "") -> None:
    """Grade an ended roll again, with the settings that its article has now."""
    from flawline.quality.changes import regrade_roll

    config, roll_id = _find(line, roll)
    regrade_roll(config, roll_id, _author(by), time.time())
    _show_last_change(config, roll_id)


@app.command()
def gap(
    line: LineFile,
    roll: RollName,
    metres: Annotated[float | None, typer.Option(metavar="N", help="What passed; 0 if the web stood still.")] = None,
    yards: Annotated[float | None, typer.Option(metavar="N", help="The same in yards.")] = None,
    gap_id: Annotated[int | None, typer.Option("--gap", metavar="ID", help="Which, if the roll has several.")] = None,
    by: By = "",
) -> None:
    """State how much cloth passed in a gap of unknown length, or list those gaps."""
    from flawline.quality.changes import state_gap_length
    from flawline.quality.points import UNITS

    lengths_mm = [n * UNITS[units].mm for units, n in (("metres", metres), ("yards", yards)) if n is not None]
    if len(lengths_mm) > 1 or (gap_id is not None and not lengths_mm):
        raise LineError("Give the length that passed with either --metres or --yards.")
    config, roll_id = _find(line, roll)
    if lengths_mm:
        state_gap_length(config.line.data_dir, roll_id, gap_id, lengths_mm[0], _author(by), time.time())
        _show_last_change(config, roll_id)
    else:
        _list_gaps(_assess(config, roll_id))


def _find(line: Path, roll: str) -> tuple[LineConfig, int]:
    from flawline.config.last_good import running_config
    from flawline.quality.rolls import find_roll, reading
    from flawline.quality.upgrade import upgrade_if_possible

    upgrade_if_possible(config := running_config(line))
    with reading(config.line.data_dir) as database:
        return config, find_roll(database, roll)


def _assess(config: LineConfig, roll_id: int) -> Assessment:
    from flawline.quality.assessment import Assessment
    from flawline.quality.rolls import read_roll, reading

    with reading(config.line.data_dir) as database:
        return Assessment(read_roll(database, roll_id), config)


def _author(name: str) -> str:
    from flawline.quality.changes import author_of

    try:
        account = getpass.getuser()
    except OSError:  # A container's user may have no name.
        account = f"user {os.getuid()}"
    return author_of(name, f"{account} at the command line")


def _show_last_change(config: LineConfig, roll_id: int) -> None:
    roll = _assess(config, roll_id)
    print(roll.change_log[-1].text)
    print(f"Roll {roll.roll.name}, revision {roll.stored.revision}: {roll.verdict_with_reason}.")


def _list_gaps(roll: Assessment) -> None:
    for each, at_mm in roll.uncounted_places:
        passed = "unknown" if each.passed_mm is None else f"{roll.unit.show(each.passed_mm)}, given by {each.source}"
        print(f"Gap {each.id} at {roll.unit.show(at_mm)} ({', '.join(each.reasons)}): {passed}")
    if not roll.uncounted_gaps:
        print(f"Roll {roll.roll.name} has no gap of unknown length.")
