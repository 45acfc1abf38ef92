"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from flawline.errors import LineError


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < float("inf"):
        raise typer.BadParameter("give a number greater than 0")
    return value


LineFile = Annotated[Path, typer.Argument(metavar="LINE.toml", help="The line's config.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Pictures = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Pictures, or folders to search for them.")]
ModelOutput = Annotated[Path, typer.Option("-o", "--output", metavar="MODEL", help="The model file to write.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines on standard output.")]
MmPerPx = Annotated[float, typer.Option(help="A pixel's size across the web.", callback=positive)]
MmPerLine = Annotated[float, typer.Option(help="A line's size along the web.", callback=positive)]
Sensitivity = Annotated[float, typer.Option(help="Multiplies every score: more than 1 finds more.", callback=positive)]
LabelledSet = Annotated[
    Path, typer.Argument(metavar="SET", help="A folder in MVTec AD's layout: train, test and ground_truth.")
]
FromColumn = Annotated[int, typer.Option(min=0, help="Ignore everything left of this column.")]
MethodSettings = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting of the method; may be repeated.")
]


def settings_from(pairs: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for pair in pairs or []:
        key, equals, value = pair.partition("=")
        if not equals:
            raise LineError(f"--set {pair}: write it as KEY=VALUE.")
        settings[key.strip()] = value.strip()
    return settings
