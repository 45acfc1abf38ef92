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


def entry_row(entry: MethodResult) -> dict[str, object]:
    speeds = {_SPEEDS[entry.role][0]: round(entry.speed, 1), "learning_s": round(entry.learning_s, 1)}
    return {"method": entry.method, "role": entry.role, **entry.figures, **speeds}


def print_tables(entries: Sequence[MethodResult]) -> None:
    """One for each role, the most accurate first. Speeds and times are for one core."""
    for role, columns in _COLUMNS.items():
        titles = (*columns.values(), _SPEEDS[role][1], "Learns in")
        table = Table(role.title(), *(Column(title, justify="right") for title in titles), box=box.SIMPLE_HEAD)
        for entry in sorted((entry for entry in entries if entry.role == role), key=lambda entry: -entry.merit):
            figures = (number(entry.figures.get(key)) for key in columns)
            table.add_row(entry.method, *figures, f"{entry.speed:,.0f}", f"{entry.learning_s:.0f} s")
        if table.row_count:
            Console(width=100).print(table)
