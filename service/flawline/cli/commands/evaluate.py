"""`flawline evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import FromColumn, Json, LabelledSet, ModelFile, Sensitivity

app = typer.Typer()


@app.command()
def evaluate(
    model: ModelFile,
    root: LabelledSet,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="PAGE", help="By default MODEL-SET.html, here.")
    ] = None,
    as_json: Json = False,
    sensitivity: Sensitivity = 1.0,
    from_column: FromColumn = 0,
    blocks: Annotated[
        tuple[int, int] | None, typer.Option(metavar="HEIGHT WIDTH", help="Also mark blocks of this size.")
    ] = None,
    classify: Annotated[bool, typer.Option("--classify", help="Judge the names of a model that also detects.")] = False,
) -> None:
    """Measure a model on a set's test pictures, and write a page with each miss."""
    from flawline.cli.evaluation.page import classifier_page, detector_page
    from flawline.cli.evaluation.wording import caveats, explained
    from flawline.cli.terminal import console, print_json, progress_bars
    from flawline.errors import LineError
    from flawline_models.evaluation.scoring import ScoringOptions
    from flawline_models.evaluation.sets import read_split
    from flawline_models.evaluation.trials import try_classifier, try_detector
    from flawline_models.loading import load_classifier, load_detector
    from flawline_models.method import Runtime
    from flawline_models.model_file import read_model

    if blocks and min(blocks) < 1:
        raise LineError("--blocks: give a height and a width of 1 px or more.")
    taught, cases, set_name = read_model(model), read_split(root, "test"), root.resolve().name
    output, title = output or Path(f"{model.stem}-{set_name}.html"), f"{model.name} on {set_name}"
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise LineError(f"{output}: give the page a file name that ends in .html.")
    output.parent.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        if classify or taught.reference_scores is None:
            named = try_classifier(load_classifier(taught), cases, progress)
            figures, notes, page = named.figures, [], classifier_page(named, title)
        else:
            detector = load_detector(taught, Runtime(sensitivity))
            trial = try_detector(detector, cases, ScoringOptions(from_column, blocks), progress)
            figures, notes, page = trial.figures, caveats(trial), detector_page(trial, title, sensitivity)
    if as_json:
        print_json(figures)
    else:
        for name, value, meaning in explained(figures):
            print(f"{name:18}{value:>6}  {meaning}")
    output.write_text(page, "utf-8", errors="replace")
    console.print(*notes, f"Wrote {output}.", sep="\n")
