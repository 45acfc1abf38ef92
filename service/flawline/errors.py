"""Errors that end a command with one message and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flawline_drivers.errors import DeviceError, SetupError
from flawline_models.errors import InputError


class LineError(Exception):
    """A config, data folder or request that cannot work. The message names the file, the key and the remedy."""


class ConfigError(LineError):
    """The saved config or one of its models cannot run. The message starts with the config's path."""


USER_ERRORS = (LineError, InputError, DeviceError)


def explain(error: Exception) -> str:
    """The message for one of USER_ERRORS, or for an error of the operating system."""
    if isinstance(error, OSError) and not isinstance(error, USER_ERRORS):
        return f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}."
    return str(error)


@contextmanager
def config_table(table: str) -> Iterator[None]:
    """Put the table's name before the key in a driver's error about its settings."""
    try:
        yield
    except SetupError as error:
        raise SetupError(f"{table}.{error.key}", error.message) from error


def still_starting() -> LineError:
    return LineError("The line is still starting. Try again in a moment.")


def already_running(data_dir: Path) -> LineError:
    return LineError(f"line.data_dir: another Flawline is running on {data_dir}. Stop it, or use another folder.")


def ends_the_line(error: object, *, restarted: bool) -> bool:
    """Whether trying again is pointless. A setup that has worked once, or an absent device, may come right."""
    return isinstance(error, InputError) or (isinstance(error, LineError | SetupError) and not restarted)
