"""`flawline teach-live`"""

from typing import Annotated

import typer

from flawline.cli.options import Json, LineFile, MethodSettings, ModelOutput, positive, settings_from

app = typer.Typer()


@app.command("teach-live")
def teach_live(
    line: LineFile,
    output: ModelOutput,
    metres: Annotated[float, typer.Option(metavar="N", help="The next N metres are good.", callback=positive)] = 2.0,
    camera: Annotated[str | None, typer.Option(help="Only this camera's view; all cameras' if left out.")] = None,
    method: Annotated[str, typer.Option(help="texture, nmf or bilateral.")] = "texture",
    settings: MethodSettings = None,
    as_json: Json = False,
) -> None:
    """Learn an article from the web that passes a running line."""
    import os
    from contextlib import nullcontext

    from flawline.acquisition.devices import camera_index
    from flawline.cli.terminal import console, print_json, progress_bars
    from flawline.config.last_good import running_config
    from flawline.errors import USER_ERRORS, explain
    from flawline.ipc.sampling import sample_web
    from flawline_models.loading import teach
    from flawline_models.method import Scale
    from flawline_models.model_file import check_writable

    def print_progress(stage: str, share: float) -> None:
        print_json({"stage": stage, "share": round(share, 3)})

    try:
        check_writable(output)
        config, chosen = running_config(line), settings_from(settings)
        cameras = [camera_index(config, camera)] if camera else list(range(len(config.cameras)))
        scale = Scale(config.cameras[cameras[0]].mm_per_px, config.cameras[cameras[0]].mm_per_line)
        with nullcontext(print_progress) if as_json else progress_bars() as progress:
            images = sample_web(config, cameras, metres * 1000, progress)
            # Each thread has its own niceness, and those that teaching starts inherit this one's.
            os.nice(19)
            model = teach(images, method, scale, chosen, progress)
        model.save(output)
    except (*USER_ERRORS, OSError) as error:
        if as_json:
            print_json({"error": explain(error)})
        raise
    if as_json:
        print_json({"model": str(output), "report": model.manifest.made["report"]})
    else:
        console.print(*model.manifest.made["report"], f"Wrote {output}.", sep="\n")
