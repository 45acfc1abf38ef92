"""The `flawline` command."""

import importlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from flawline.errors import USER_ERRORS, explain

_COMMANDS = """
    demo init teach inspect run control teach_live report change recover
    cameras snap record flat_field light
    train classify evaluate compare bench import_model roles
"""
"""The modules of flawline.cli.commands, in the order in which a newcomer needs them."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Line-scan inspection for fabric and leather. Start with `flawline demo`.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for module in _COMMANDS.split():
        app.add_typer(importlib.import_module(f"flawline.cli.commands.{module}").app)
    return app


@contextmanager
def _kernel_cache() -> Iterator[None]:
    """numba keeps compiled kernels in the install or under the home folder, and fails if it can write in neither."""
    places = (Path(__file__).parent, os.path.expanduser("~"), os.environ.get("XDG_CACHE_HOME", ""))  # noqa: PTH111
    if "NUMBA_CACHE_DIR" in os.environ or any(os.access(place, os.W_OK) for place in places):
        yield
        return
    with tempfile.TemporaryDirectory(prefix="flawline-") as os.environ["NUMBA_CACHE_DIR"]:
        yield


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with _kernel_cache():
            build_app()()
    except (*USER_ERRORS, OSError) as error:
        sys.exit(f"flawline: {explain(error)}")
