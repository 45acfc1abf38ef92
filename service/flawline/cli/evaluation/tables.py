"""A comparison's results, as tables and as rows of JSON."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from flawline.cli.evaluation.wording import number
from flawline_models.evaluation.comparing import MethodResult

_COLUMNS = {
    "detector": {
        "found": "Found",
        "defects": "Of",
        "false_alarms": "False alarms",
        "strays": "Strays",
        "auroc": "AUROC",
        "unseen": "Unseen",
    },
    "classifier": {"balanced_accuracy": "Balanced accuracy", "good_or_defect_accuracy": "Good or defect"},
}
_SPEEDS = {"detector": ("mpx_s", "MPx/s"), "classifier": ("crops_s", "Crops/s")}


def entry_row(each: MethodResult) -> dict[str, object]:
    speeds = {_SPEEDS[each.role][0]: round(each.speed, 1), "learning_s": round(each.learning_s, 1)}
    return {"method": each.method, "role": each.role, **each.figures, **speeds}


def print_tables(results: Sequence[MethodResult]) -> None:
    """One for each role, the most accurate first. Speeds and times are for one core."""
    for role, columns in _COLUMNS.items():
        titles = (*columns.values(), _SPEEDS[role][1], "Learns in")
        table = Table(role.title(), *(Column(title, justify="right") for title in titles), box=box.SIMPLE_HEAD)
        for each in sorted((each for each in results if each.role == role), key=lambda each: -each.merit):
            figures = (number(each.figures.get(key)) for key in columns)
            table.add_row(each.method, *figures, f"{each.speed:,.0f}", f"{each.learning_s:.0f} s")
        if table.row_count:
            Console(width=100).print(table)
