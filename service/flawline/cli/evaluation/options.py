"""Arguments and options that `evaluate` and `compare` share."""

from pathlib import Path
from typing import Annotated

import typer

LabelledSet = Annotated[
    Path, typer.Argument(metavar="SET", help="A folder in MVTec AD's layout: train, test and ground_truth.")
]
FromColumn = Annotated[int, typer.Option(min=0, help="Ignore everything left of this column.")]
