"""`flawline train`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import MethodSettings, MmPerLine, MmPerPx, ModelOutput, settings_from

app = typer.Typer()


@app.command()
def train(
    class_dirs: Annotated[
        Path, typer.Argument(metavar="CLASS_DIRS", help="Holds a folder of pictures for each class, one of them good.")
    ],
    output: ModelOutput,
    method: Annotated[str, typer.Option(help="cnn, glcm-svm, gabor-lle or dictionary.")] = "cnn",
    masks: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the defects lie, as CLASS/NAME_mask.png.")
    ] = None,
    mm_per_px: MmPerPx = 0.2,
    mm_per_line: MmPerLine = 0.2,
    settings: MethodSettings = None,
) -> None:
    """Learn to name defects from labelled pictures."""
    from flawline.cli.terminal import console, progress_bars
    from flawline_models import training
    from flawline_models.examples import read_examples
    from flawline_models.method import Scale
    from flawline_models.model_file import check_writable

    check_writable(output)
    with progress_bars() as progress:
        examples = read_examples(class_dirs, masks, progress)
        model = training.train(examples, method, Scale(mm_per_px, mm_per_line), settings_from(settings), progress)
    model.save(output)
    console.print(*model.manifest.made["report"], f"Wrote {output}.", sep="\n")
