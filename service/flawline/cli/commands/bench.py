"""`flawline bench`"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from flawline.cli.options import Json, ModelFile, positive

app = typer.Typer()


@app.command()
def bench(
    model: ModelFile,
    width_mm: Annotated[
        float | None, typer.Option(help="The web's width; by default 4096 px.", callback=positive)
    ] = None,
    mm_per_px: Annotated[
        float | None, typer.Option(help="A pixel's size; by default the model's.", callback=positive)
    ] = None,
    mm_per_line: Annotated[
        float | None, typer.Option(help="A line's size; by default in proportion.", callback=positive)
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=256, help="By default as on the line.")] = None,
    provider: Annotated[Literal["cpu", "cuda", "tensorrt"], typer.Option(help="Where the networks run.")] = "cpu",
    image: Annotated[Path | None, typer.Option(help="Good material; by default the model's own sample.")] = None,
    seconds: Annotated[float, typer.Option(max=600, help="The length of each run.", callback=positive)] = 4.0,
    as_json: Json = False,
) -> None:
    """Find the web speed that this machine holds with a model, by running the whole service."""
    from flawline.runtime.threads import use_one_thread

    use_one_thread()
    import signal
    import tempfile

    from flawline.cli.evaluation.speed_test import SpeedTest
    from flawline.cli.terminal import console, print_json
    from flawline.errors import LineError
    from flawline.runtime.roles import default_workers
    from flawline_models.evaluation.timing import QUIET, detector_mpx_s
    from flawline_models.images import read_image
    from flawline_models.inspector import MAX_WIDTH_PX, MIN_SIDE_PX
    from flawline_models.loading import load_detector
    from flawline_models.method import Runtime
    from flawline_models.model_file import read_model

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    taught, workers = read_model(model), workers or default_workers()
    mm_per_px = mm_per_px or taught.scale.mm_per_px
    mm_per_line = mm_per_line or taught.scale.mm_per_line * mm_per_px / taught.scale.mm_per_px
    wanted_px = width_mm / mm_per_px if width_mm else 4096
    if not MIN_SIDE_PX <= wanted_px <= MAX_WIDTH_PX:
        raise LineError(
            f"That is {wanted_px:,.0f} px across, and a camera may have {MIN_SIDE_PX} to {MAX_WIDTH_PX:,}. "
            "Check --width-mm and --mm-per-px, or measure one camera's share of the width."
        )
    width_px, sample = round(wanted_px), read_image(image) if image else taught.sample
    core_mpx_s = detector_mpx_s(load_detector(taught, Runtime(QUIET.sensitivity, provider)), sample, width_px)
    with tempfile.TemporaryDirectory(prefix="flawline-bench-") as folder:
        (Path(folder) / "model.flawline").symlink_to(model.resolve())
        test = SpeedTest(Path(folder), sample, width_px, taught.scale, workers, provider, seconds)
        console.print("Running the line flat out.")
        most = test.flat_out(0.7 * workers * core_mpx_s * 1e6 / width_px)
        console.print("Running it at a camera's pace.")
        held = test.held(most)
    if held is None:
        raise LineError("The line lost lines or fell behind at every pace tried. Stop other work on this machine.")
    row = {
        "width_px": width_px,
        "workers": workers,
        "core_mpx_s": round(core_mpx_s, 1),
        "most_mpx_s": round(most.line_rate_hz * width_px / 1e6, 1),
        "mpx_s": round(held.line_rate_hz * width_px / 1e6, 1),
        "line_rate_hz": round(held.line_rate_hz),
        "speed_m_min": round(held.line_rate_hz * mm_per_line * 0.06, 2),
        "latency_p99_ms": held.latency_p99_ms,
    }
    if as_json:
        print_json(row)
    else:
        print(
            f"This machine holds {row['speed_m_min']:,.1f} m/min on a web {width_px * mm_per_px:,.0f} mm wide, "
            f"at {mm_per_px:g} × {mm_per_line:g} mm a pixel.\n"
            f"That is {row['line_rate_hz']:,} lines/s of {width_px:,} px, or {row['mpx_s']} MPx/s, "
            f"with a latency of {held.latency_p99_ms:.0f} ms at the 99th percentile.\n"
            f"Flat out, with workers = {workers}, it reaches {row['most_mpx_s']} MPx/s. "
            f"The detector alone does {row['core_mpx_s']} MPx/s on one core."
        )
