"""`flawline teach`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import MethodSettings, ModelOutput, positive, settings_from

app = typer.Typer()


def _scale_option(text: str) -> object:
    return typer.Option(help=f"{text} By default a recording's own, or else 0.2.", callback=positive)


@app.command()
def teach(
    good_dir: Annotated[Path, typer.Argument(metavar="GOOD_DIR", help="Pictures of good material.")],
    output: ModelOutput,
    method: Annotated[str, typer.Option(help="texture, nmf or bilateral.")] = "texture",
    mm_per_px: Annotated[float | None, _scale_option("A pixel's size across the web.")] = None,
    mm_per_line: Annotated[float | None, _scale_option("A line's size along the web.")] = None,
    settings: MethodSettings = None,
) -> None:
    """Learn an article from good material alone."""
    from flawline.cli.terminal import console, progress_bars
    from flawline_drivers.camera import recording
    from flawline_models import loading
    from flawline_models.images import find_images, read_images
    from flawline_models.method import Scale
    from flawline_models.model_file import check_writable

    check_writable(output)
    files = find_images(good_dir)
    stated = recording.read_index(good_dir)[0] if (good_dir / recording.INDEX).is_file() else Scale()
    scale = Scale(mm_per_px or stated.mm_per_px, mm_per_line or stated.mm_per_line)
    with progress_bars() as progress:
        images = read_images(files, progress)
        model = loading.teach(images, method, scale, settings_from(settings), progress)
    model.save(output)
    console.print(*model.manifest.made["report"], f"Wrote {output}.", sep="\n")
