"""`flawline teach`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.options import MethodSettings, MmPerLine, MmPerPx, ModelOutput, settings_from

app = typer.Typer()


@app.command()
def teach(
    good_dir: Annotated[Path, typer.Argument(metavar="GOOD_DIR", help="Pictures of good material.")],
    output: ModelOutput,
    method: Annotated[str, typer.Option(help="texture, nmf or bilateral.")] = "texture",
    mm_per_px: MmPerPx = 0.2,
    mm_per_line: MmPerLine = 0.2,
    settings: MethodSettings = None,
) -> None:
    """Learn an article from good material alone."""
    from flawline.terminal import console, progress_bars
    from flawline_models import loading
    from flawline_models.images import find_images, read_images
    from flawline_models.method import Scale
    from flawline_models.model_file import check_writable

    check_writable(output)
    files = find_images(good_dir)
    with progress_bars() as progress:
        images = read_images(files, progress)
        model = loading.teach(images, method, Scale(mm_per_px, mm_per_line), settings_from(settings), progress)
    model.save(output)
    console.print(*model.manifest.made["report"], f"Wrote {output}.", sep="\n")
