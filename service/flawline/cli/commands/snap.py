"""`flawline snap`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import Json, LineFile

app = typer.Typer()


@app.command()
def snap(
    line: LineFile,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="A .png or .tif.")] = Path("snap.png"),
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Which camera, if not the first.")] = None,
    article: Annotated[str | None, typer.Option(metavar="NAME", help="Whose light, if not the first's.")] = None,
    lines: Annotated[int, typer.Option(min=1, max=16384, help="The picture's length.")] = 512,
    raw: Annotated[bool, typer.Option("--raw", help="Leave out the flat-field correction.")] = False,
    as_json: Json = False,
) -> None:
    """Save one picture, and read its exposure, saturation and focus."""
    from dataclasses import asdict

    from flawline.acquisition.commissioning import open_or_tap_camera
    from flawline.cli.terminal import print_json
    from flawline.config import load_config
    from flawline.errors import LineError
    from flawline_drivers.camera.snapshot import take_picture, take_readings
    from flawline_models.images import write_image

    if output.suffix.lower() not in (".png", ".tif", ".tiff"):
        raise LineError(f"{output}: give the picture a name that ends in .png or .tif.")
    with open_or_tap_camera(load_config(line), camera, article, raw=raw) as station:
        pixels = take_picture(station.camera, lines)
    write_image(output, pixels)
    readings = take_readings(pixels)
    if as_json:
        print_json({"image": str(output), "width": pixels.shape[1], "lines": len(pixels), **asdict(readings)})
        return
    print(f"{output}: {pixels.shape[1]} × {len(pixels)} px")
    print(f"exposure    {readings.exposure:6.1%}  highlights at {readings.highlights:.0%}; aim for about 80%")
    print(f"saturation  {readings.saturation:6.1%}  aim for none on the web")
    print(f"evenness    {readings.evenness:6.1%}  the darkest part of the line over the brightest")
    print(f"focus       {'  '.join(f'{third:6.1%}' for third in readings.focus)}  left to right; more is sharper")
