"""`flawline compare`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import FromColumn, Json, LabelledSet, MmPerLine, MmPerPx

app = typer.Typer()


@app.command()
def compare(
    root: LabelledSet,
    methods: Annotated[
        list[str] | None, typer.Option("--method", metavar="NAME", help="Only this method; may be repeated.")
    ] = None,
    keep: Annotated[Path | None, typer.Option(metavar="DIR", help="Save each model here, as NAME.flawline.")] = None,
    as_json: Json = False,
    from_column: FromColumn = 0,
    mm_per_px: MmPerPx = 0.2,
    mm_per_line: MmPerLine = 0.2,
) -> None:
    """Try every method that suits a set, and recommend one."""
    from flawline.cli.evaluation.tables import entry_row, print_tables
    from flawline.cli.evaluation.wording import advice
    from flawline.cli.terminal import print_json, progress_bars
    from flawline.errors import LineError
    from flawline_models.evaluation.comparing import LEARNT, Comparison, MethodResult, recommend
    from flawline_models.evaluation.scoring import ScoringOptions
    from flawline_models.method import Scale
    from flawline_models.model_file import check_writable

    if keep:
        check_writable(keep / "model.flawline")
    results, unsuited = [], []
    with progress_bars() as progress:
        comparison = Comparison(root, Scale(mm_per_px, mm_per_line), ScoringOptions(from_column), progress)
        for result in comparison.run(methods or LEARNT):
            if isinstance(result, MethodResult):
                results.append(result)
                if keep:
                    result.model.save(keep / f"{result.method}.flawline")
            else:
                unsuited.append(result)
    reasons = [f"{each.method} does not suit this set. {each.reason}" for each in unsuited]
    if not results:
        raise LineError("\n".join(reasons))
    if as_json:
        for result in results:
            print_json(entry_row(result))
        for each in unsuited:
            print_json({"method": each.method, "unsuited": each.reason})
        detector, classifier = recommend(results, "detector"), recommend(results, "classifier")
        print_json({"detector": detector and detector[0].method, "classifier": classifier and classifier[0].method})
    else:
        print_tables(results)
        print(*reasons, *([""] if reasons else []), *advice(results), sep="\n")
