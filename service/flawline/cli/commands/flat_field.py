"""`flawline flat-field`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import LineFile

app = typer.Typer()

_LINES = 512


@app.command("flat-field")
def flat_field(
    line: LineFile,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The calibration to write, as JSON.")],
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Which camera, if not the first.")] = None,
    dark: Annotated[Path | None, typer.Option(metavar="PICTURE", help="A `snap --raw`, lens capped.")] = None,
    white: Annotated[Path | None, typer.Option(metavar="PICTURE", help="A `snap --raw` of plain white.")] = None,
) -> None:
    """Calibrate each column against dark and white, to even out the sensor and the light's falloff."""
    from flawline.acquisition.commissioning import need_stopped_line, open_or_tap_camera
    from flawline.acquisition.devices import camera_index
    from flawline.config import load_config
    from flawline.errors import LineError
    from flawline_drivers.camera.base import Pixels
    from flawline_drivers.camera.flat_field import FlatField
    from flawline_drivers.camera.recording import read_as_stored
    from flawline_drivers.camera.snapshot import take_picture
    from flawline_drivers.errors import SetupError

    config = load_config(line)
    name = config.cameras[camera_index(config, camera)].name

    def picture(saved: Path | None, instruction: str) -> Pixels:
        if saved:
            if (pixels := read_as_stored(saved)) is None:
                raise LineError(f"{saved}: this is not a picture that can be read. Take it with `flawline snap --raw`.")
            return pixels
        need_stopped_line(config)
        typer.prompt(f"{instruction}, then press Enter", default="", show_default=False, err=True)
        with open_or_tap_camera(config, name, raw=True) as station:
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
