"""`flawline light tune`"""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from flawline.cli.options import LineFile

if TYPE_CHECKING:
    from flawline_drivers.camera.base import Camera, Pixels

PATIENCE_S = 10.0
LOSSES = 10

app = typer.Typer()
light = typer.Typer(help="Set up the LED rig.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(light, name="light")


@light.command()
def tune(
    line_file: LineFile,
    camera: Annotated[str | None, typer.Option(help="The camera whose light to tune; the first if left out.")] = None,
    length_mm: Annotated[
        int, typer.Option(min=50, max=5000, help="The web to look at under each light: one turn of the sample.")
    ] = 1000,
) -> None:
    """Find the levels that show a defect best, on a sample that keeps passing the camera."""
    import tomlkit

    from flawline.acquisition.commissioning import need_stopped_line, open_lit_camera
    from flawline.acquisition.devices import camera_index
    from flawline.cli.terminal import console
    from flawline.config import load_config
    from flawline.config.writing import inline_table
    from flawline.errors import LineError
    from flawline_drivers.lighting.tuning import PLAIN_CONTRAST, LightTrial, LightTuner, SampleSize

    config = load_config(line_file)
    settings = config.cameras[camera_index(config, camera)]
    if not (rig := config.light(settings.name)):
        raise LineError(f"{line_file}: camera '{settings.name}' has no light. Add a [[lights]] table for it.")
    need_stopped_line(config)

    def photograph(levels: dict[str, float], lines: int) -> Pixels:
        # A camera opened after the light is set has no frames of the light before in its buffers.
        with open_lit_camera(config, camera, levels) as station:
            return _unbroken_picture(station.camera, lines)

    def show(trial: LightTrial) -> None:
        lit = ", ".join(f"{name} {level:g}" for name, level in trial.levels.items() if level)
        verdict = f"{trial.score:6.1f}" if trial.score else "unfit".rjust(6)
        console.print(f"{verdict}  {trial.contrast:8.1f}  {trial.evenness:8.0%}  {trial.highlights:10.0%}  {lit}")

    sample = SampleSize(max(1, round(length_mm / settings.mm_per_line)), settings.mm_per_px, settings.mm_per_line)
    console.print(" Score  Contrast  Evenness  Highlights  Levels")
    best = LightTuner(photograph, [segment.name for segment in rig.segments], 100 / rig.max_gain, sample).run(show)
    photograph(best.levels, 1)
    if best.contrast < PLAIN_CONTRAST:
        console.print("No defect stood out under any light. Tune again on a sample that has one in every turn.")
    console.print("Put this in the article's table, or in [inspection], and then teach under this light:")
    print(tomlkit.dumps({"light": inline_table(best.levels)}), end="")


def _unbroken_picture(camera: Camera, lines: int) -> Pixels:
    """Starts again after a loss, since a seam would pass for a defect."""
    import numpy as np

    from flawline_drivers.camera.base import End, Frame, Lost
    from flawline_drivers.errors import DeviceError

    frames: list[Pixels] = []
    taken = losses = 0
    heard_s = time.monotonic()
    while taken < lines and not isinstance(event := camera.read(0.2), End):
        if isinstance(event, Frame):
            frames.append(event.pixels)
            taken, heard_s = taken + len(event.pixels), time.monotonic()
            if event.break_after:
                break
        elif isinstance(event, Lost):
            frames, taken, losses = [], 0, losses + 1
            if losses > LOSSES:
                raise DeviceError("The camera keeps losing frames. Slow the sample down, or check the network.")
        elif time.monotonic() - heard_s > PATIENCE_S:
            frames = []
            break
    if not frames:
        raise DeviceError("No lines come from the camera. Keep the sample moving past it.")
    return np.concatenate(frames)[:lines]
