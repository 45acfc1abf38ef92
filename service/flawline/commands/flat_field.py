"""`flawline flat-field`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.options import LineFile

app = typer.Typer()

_LINES = 512


@app.command("flat-field")
def flat_field(
    line: LineFile,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The calibration to write, as JSON.")],
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Which camera, if not the first.")] = None,
    dark: Annotated[Path | None, typer.Option(metavar="PICTURE", help="Use this, taken with the lens capped.")] = None,
    white: Annotated[Path | None, typer.Option(metavar="PICTURE", help="Use this, of a plain white target.")] = None,
) -> None:
    """Calibrate each column against dark and white, to even out the sensor and the light's falloff."""
    from flawline.config import load_config
    from flawline.devices import camera_index, open_station
    from flawline.errors import LineError
    from flawline_drivers.camera.base import Pixels
    from flawline_drivers.camera.flat_field import FlatField
    from flawline_drivers.camera.snapshot import take_picture
    from flawline_drivers.errors import SetupError
    from flawline_models.images import read_image

    config = load_config(line)
    name = config.cameras[camera_index(config, camera)].name
    uncorrected = tuple(settings.model_copy(update={"flat_field": None}) for settings in config.cameras)

    def picture(saved: Path | None, instruction: str) -> Pixels:
        if saved:
            return read_image(saved)
        typer.prompt(f"{instruction}, then press Enter", default="", show_default=False, err=True)
        with open_station(config.model_copy(update={"cameras": uncorrected}), name) as station:
            return take_picture(station.camera, _LINES)

    capped = picture(dark, "Cap the lens")
    lit = picture(white, "Uncap the lens, and move a plain white target along under the whole line")
    try:
        field = FlatField.measure(capped, lit)
    except SetupError as error:
        raise LineError(f"No calibration was written: {error.message}") from error
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(field.model_dump_json() + "\n", encoding="utf-8")
    print(f"{output}: {lit.shape[1]} columns, with gains from {field.gains.min():.2f} to {field.gains.max():.2f}")
    print(f"Set flat_field = \"{output.absolute().as_posix()}\" for camera '{name}', and teach its articles again.")
