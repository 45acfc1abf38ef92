"""`flawline demo`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import positive

app = typer.Typer()


@app.command()
def demo(
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Replay these pictures; a set in MVTec layout is also scored.")
    ] = None,
    seconds: Annotated[float, typer.Option(metavar="N", help="How long the web runs.", callback=positive)] = 20,
) -> None:
    """Teach and run a whole line with no hardware."""
    from flawline.cli.demo.show import run_demo

    run_demo(images, seconds)
