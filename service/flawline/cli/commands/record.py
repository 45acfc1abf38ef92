"""`flawline record`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import LineFile, positive

app = typer.Typer()


@app.command()
def record(
    line: LineFile,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="A new or empty folder.")],
    camera: Annotated[str | None, typer.Option(metavar="NAME", help="Which camera, if not the first.")] = None,
    article: Annotated[str | None, typer.Option(metavar="NAME", help="Whose light, if not the first's.")] = None,
    metres: Annotated[float, typer.Option(help="How much web. Ctrl-C ends it sooner.", callback=positive)] = 5.0,
) -> None:
    """Save the web as lossless strips with their positions, for `teach` and the replay driver."""
    import signal
    import threading
    from contextlib import closing
    from dataclasses import replace

    from flawline.acquisition.commissioning import open_or_tap_camera
    from flawline.cli.terminal import console, progress_bars
    from flawline.config import load_config
    from flawline.errors import LineError
    from flawline_drivers.camera.base import End, Frame, Lost
    from flawline_drivers.camera.recording import Recorder

    if output.is_file():
        raise LineError(f"{output}: this is a file. Give a new or empty folder.")
    if output.exists() and any(not file.name.startswith(".") for file in output.iterdir()):
        raise LineError(f"{output}: this folder is not empty. Give a new one, so that nothing is mixed or overwritten.")
    with open_or_tap_camera(load_config(line), camera, article) as station, progress_bars() as progress:
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        mm_per_line = station.settings.mm_per_line
        wanted = max(1, round(metres * 1000 / mm_per_line))
        with closing(Recorder(output, station.settings)) as recorder:
            while (left := wanted - recorder.lines) > 0 and not stop.is_set():
                match event := station.camera.read(0.2):
                    case Frame():
                        recorder.add(replace(event, pixels=event.pixels[:left]))
                    case Lost():
                        recorder.add(replace(event, lines=min(event.lines, left)))
                    case End():
                        break
                progress("Recording", recorder.lines / wanted)
    if recorder.lines == recorder.lines_lost:
        raise LineError(f"{output}: no web was seen. Check that it moves, and try the camera with `flawline snap`.")
    print(f"{output}: {recorder.lines * mm_per_line / 1000:.2f} m, {recorder.lines} lines")
    if recorder.lines_lost:
        console.print(f"{recorder.lines_lost} of the lines were lost. The recording's index says where and why.")
