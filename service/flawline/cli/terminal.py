"""What commands show: results on standard output, and everything else on standard error."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeElapsedColumn

from flawline_models import method

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


def print_json(row: Mapping[str, object]) -> None:
    print(json.dumps(row), flush=True)


@contextmanager
def progress_bars() -> Iterator[method.Progress]:
    """A bar for each stage that is reported."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4) as bars:

        def show(stage: str, share: float) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=1)
            bars.update(tasks[stage], completed=share)

        yield show
