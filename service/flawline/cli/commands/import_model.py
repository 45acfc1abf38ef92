"""`flawline import`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import MethodSettings, MmPerLine, MmPerPx, ModelOutput, settings_from

app = typer.Typer()


@app.command("import")
def import_model(
    network: Annotated[Path, typer.Argument(metavar="NETWORK.onnx", help="Draws a map of defects in a picture.")],
    good_dir: Annotated[
        Path, typer.Argument(metavar="GOOD_DIR", help="Pictures of good material that it was not trained on.")
    ],
    output: ModelOutput,
    mm_per_px: MmPerPx = 0.2,
    mm_per_line: MmPerLine = 0.2,
    settings: MethodSettings = None,
) -> None:
    """Make a detector of your own ONNX model, such as an anomalib export."""
    from flawline.cli.terminal import console, progress_bars
    from flawline.errors import LineError
    from flawline_models.detectors.imported.importing import import_onnx
    from flawline_models.images import find_images, read_images
    from flawline_models.method import Scale
    from flawline_models.model_file import check_writable

    check_writable(output)
    if output.resolve() == network.resolve():
        raise LineError(f"{output}: this would overwrite the network. Give the model another name.")
    files = find_images(good_dir)
    with progress_bars() as progress:
        images = read_images(files, progress)
        model = import_onnx(network, images, Scale(mm_per_px, mm_per_line), settings_from(settings), progress)
    model.save(output)
    console.print(*model.manifest.made["report"], f"Wrote {output}.", sep="\n")
