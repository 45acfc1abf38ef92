"""`flawline classify`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import Json, ModelFile, Pictures

app = typer.Typer()


@app.command()
def classify(
    model: ModelFile,
    paths: Pictures,
    as_json: Json = False,
    maps: Annotated[
        Path | None, typer.Option(metavar="DIR", help="With gabor-lle: write each defect map here, as .npy.")
    ] = None,
) -> None:
    """Name the defect in each picture, or call it good."""
    import os

    import numpy as np

    from flawline.cli.terminal import print_json, progress_bars
    from flawline_models.core.classifier import UNKNOWN
    from flawline_models.errors import InputError
    from flawline_models.examples import check_pixels
    from flawline_models.images import find_images, read_image
    from flawline_models.loading import load_classifier
    from flawline_models.model_file import read_model
    from flawline_models.naming import MapsDefects, classify_picture

    files = list(dict.fromkeys(file for path in paths for file in find_images(path)))
    classifier = load_classifier(read_model(model))
    if maps and not isinstance(classifier, MapsDefects):
        raise InputError(f"{model}: only a gabor-lle model draws maps here. Leave out --maps.")
    root = Path(os.path.commonpath([os.path.abspath(file.parent) for file in files]))  # noqa: PTH100
    refused = []
    with progress_bars() as progress:
        for done, file in enumerate(files, 1):
            row: dict[str, object] = {"image": str(file), "label": UNKNOWN, "confidence": 0.0}
            try:
                pixels = read_image(file)
                check_pixels(pixels, str(file))
            except InputError as error:
                refused.append(str(error))
            else:
                naming = classify_picture(classifier, pixels)
                row |= {"label": naming.label, "confidence": round(naming.confidence, 3)}
                if naming.second_label:
                    row["second_label"] = naming.second_label
                if maps and isinstance(classifier, MapsDefects):
                    row["map"] = str(target := maps / f"{os.path.relpath(file, root)}.npy")
                    target.parent.mkdir(parents=True, exist_ok=True)
                    np.save(target, classifier.defect_map(pixels))
            if as_json:
                print_json(row)
            else:
                second = f", or else {row['second_label']}" if "second_label" in row else ""
                print(f"{file}: {row['label']} ({row['confidence']:.2f}){second}")
            progress("Classifying", done / len(files))
    if refused:
        raise InputError("\n".join(refused))
