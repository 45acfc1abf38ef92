"""`flawline rolls`, `flawline report` and `flawline export`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import Json, LineFile
from flawline.errors import LineError

app = typer.Typer()


@app.command()
def rolls(
    line: LineFile,
    last: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="How many of the newest to list.")] = 20,
    search: Annotated[
        str,
        typer.Option(metavar="TEXT", help="Only rolls whose name, article, lot, order, shift or operator holds this."),
    ] = "",
    as_json: Json = False,
) -> None:
    """List the stored rolls with their grades."""
    from rich.console import Console
    from rich.table import Column, Table

    from flawline.cli.terminal import print_json
    from flawline.config.last_good import running_config
    from flawline.quality.assessment import Assessment
    from flawline.quality.report import summary
    from flawline.quality.rolls import newest_rolls, read_roll, reading
    from flawline.quality.templating import local_time, percent
    from flawline.quality.upgrade import upgrade_if_possible

    upgrade_if_possible(config := running_config(line))
    numbers = (Column(name, justify="right") for name in ("Length", "Inspected", "Defects", "Per 100"))
    table = Table(
        Column("Id", justify="right"), "Roll", "Article", "Lot", "Order", "Started", *numbers, "Grade", box=None
    )
    with reading(config.line.data_dir) as database:
        for roll_id in reversed(newest_rolls(database, last, search=search)):
            roll = Assessment(read_roll(database, roll_id), config)
            if as_json:
                print_json(summary(roll))
                continue
            table.add_row(
                str(roll_id),
                roll.roll.name,
                roll.roll.article,
                roll.roll.lot,
                roll.roll.order,
                f"{local_time(roll.roll.started_at):%Y-%m-%d %H:%M}",
                ("at least " if roll.unknown_length else "") + roll.unit.show(roll.roll.length_mm, 1),
                percent(roll.inspected_percent),
                str(len(roll.defects)),
                "" if roll.points_per_100 is None else f"{roll.points_per_100:.1f}",
                roll.verdict,
            )
    if not as_json:
        Console(markup=False, emoji=False, highlight=False, width=1000).print(table)


@app.command()
def report(
    line: Annotated[str, typer.Argument(metavar="LINE.toml", help="The line's config.")] = "line.toml",
    roll: Annotated[str | None, typer.Argument(metavar="ROLL", help="A name or id; the newest if left out.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="A .html, .csv or .json file to write.")
    ] = None,
    hides: Annotated[bool, typer.Option("--hides", help="List hides in the CSV file, in place of defects.")] = False,
    as_json: Json = False,
) -> None:
    """Write a roll's report, by default as printable HTML in roll-ID.html."""
    import sys

    from flawline.config.last_good import running_config
    from flawline.quality.assessment import Assessment
    from flawline.quality.report import FORMATS, hides_as_csv
    from flawline.quality.rolls import find_roll, read_roll, reading
    from flawline.quality.upgrade import upgrade_if_possible

    if roll is None and not line.lower().endswith(".toml"):
        line, roll = "line.toml", line
    suffix = output.suffix.lower() if output else ".json" if as_json else ".csv" if hides else ".html"
    if suffix not in FORMATS:
        raise LineError(f"{output}: the ending chooses the report's format. End the name in .html, .csv or .json.")
    if as_json and output:
        raise LineError("--json prints the report. Leave it out to write a file, and end that file's name in .json.")
    if hides and suffix != ".csv":
        raise LineError("--hides is for a .csv file. The other formats always have the hides.")
    upgrade_if_possible(config := running_config(Path(line)))
    with reading(config.line.data_dir) as database:
        assessed = Assessment(read_roll(database, find_roll(database, roll)), config)
        content = (hides_as_csv if hides else FORMATS[suffix])(database, assessed)
    if as_json:
        sys.stdout.buffer.write(content + b"\n")
        return
    output = output or Path(f"roll-{assessed.roll.id}{suffix}")
    output.write_bytes(content)
    print(f"Roll {assessed.roll.name}: {assessed.verdict_with_reason}. Wrote {output}.")


@app.command()
def export(
    line: LineFile,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    article: Annotated[str | None, typer.Option(help="Only this article's defects.")] = None,
) -> None:
    """Write the pictures of reviewed defects in a folder per class, for `flawline train`."""
    from flawline.config.last_good import running_config
    from flawline.quality.crops import write_crops
    from flawline.quality.rolls import reading
    from flawline_models.errors import InputError
    from flawline_models.examples import class_names

    with reading(running_config(line).line.data_dir) as database:
        counts = write_crops(database, folder, article)
    print(f"Wrote {folder}: {', '.join(f'{count} {label}' for label, count in counts.most_common())}.")
    try:
        class_names(list(counts.elements()))
    except InputError as error:
        print(f"`flawline train` needs more than this. {error}")
