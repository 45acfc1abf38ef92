"""`flawline inspect`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import Json, ModelFile, Pictures, Sensitivity

app = typer.Typer()


@app.command()
def inspect(
    model: ModelFile,
    paths: Pictures,
    as_json: Json = False,
    maps: Annotated[Path | None, typer.Option(metavar="DIR", help="Write each score map here, as .npy.")] = None,
    overlays: Annotated[Path | None, typer.Option(metavar="DIR", help="Write pictures with boxes here.")] = None,
    classifier: Annotated[Path | None, typer.Option(metavar="MODEL", help="Name the defects with this.")] = None,
    sensitivity: Sensitivity = 1.0,
    min_defect_mm: Annotated[float, typer.Option(min=0, help="Leave out defects whose longer side is shorter.")] = 0.0,
) -> None:
    """Find the defects in pictures, as the line would."""
    import os
    from dataclasses import asdict

    import numpy as np

    from flawline.cli.picture_faults import fault_lines, headline, picture_faults
    from flawline.cli.terminal import print_json, progress_bars
    from flawline_models.errors import InputError
    from flawline_models.evaluation.overlay import draw_overlay
    from flawline_models.images import find_images, read_image, write_image
    from flawline_models.inspector import Inspector, PictureStatus
    from flawline_models.loading import load_classifier, load_detector
    from flawline_models.method import Runtime
    from flawline_models.model_file import read_model

    files = list(dict.fromkeys(file for path in paths for file in find_images(path)))
    taught = read_model(model)
    inspector = Inspector(
        [load_detector(taught, Runtime(sensitivity))], load_classifier(read_model(classifier)) if classifier else None
    )
    root = Path(os.path.commonpath([os.path.abspath(file.parent) for file in files]))  # noqa: PTH100
    unreadable = []
    with progress_bars() as progress:
        for done, file in enumerate(files, 1):
            row = {
                "image": str(file),
                "status": PictureStatus.UNREADABLE,
                "inspected_share": 0.0,
                "defects": [],
                "blind_areas": [],
                "map": None,
            }
            name, boxes = os.path.relpath(file, root), []
            words, remedies = f"not judged, {PictureStatus.UNREADABLE}", []
            try:
                pixels = read_image(file)
            except InputError as error:
                unreadable.append(str(error))
            else:
                result = inspector.inspect(pixels)
                boxes = [box for box in result.defects if taught.scale.size_mm(box.width, box.height) >= min_defect_mm]
                row |= {"status": result.status, "inspected_share": round(result.inspected_share, 4)}
                row["defects"] = [asdict(box) | {"score": round(box.score, 3)} for box in boxes]
                faults = picture_faults(result.blind_areas, pixels.shape[1], taught.scale.mm_per_px)
                row["blind_areas"] = [asdict(fault) for fault in faults]
                words, remedies = headline(result, len(boxes)), fault_lines(result, faults)
                if maps:
                    row["map"] = str(target := maps / f"{name}.npy")
                    target.parent.mkdir(parents=True, exist_ok=True)
                    np.save(target, result.scores)
                if overlays:
                    write_image(overlays / f"{name}.png", draw_overlay(pixels, boxes, result.scores))
            if as_json:
                print_json(row)
            else:
                print(f"{file}: {words}", *remedies, sep="\n  ")
                for box in boxes:
                    print(f"  {box.label}, {box.width}×{box.height} px at {box.x}, {box.y}, score {box.score:.2f}")
            progress("Inspecting", done / len(files))
    if unreadable:
        raise InputError("\n".join(unreadable))
