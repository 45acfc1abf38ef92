"""The `flawline` command."""

import importlib
import pkgutil
import sys

import typer

from flawline import commands
from flawline.errors import USER_ERRORS


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Line-scan inspection for fabric and leather. Start with `flawline demo`.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.add_typer(importlib.import_module(f"{commands.__name__}.{module.name}").app)
    return app


def main() -> None:
    try:
        build_app()()
    except USER_ERRORS as error:
        sys.exit(f"flawline: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"flawline: {place}{error.strerror or error}.")
