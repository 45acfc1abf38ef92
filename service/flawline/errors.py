"""Errors that end a command with one message and no traceback."""

from pathlib import Path

from flawline_drivers.errors import DeviceError, SetupError
from flawline_models.errors import InputError


class LineError(Exception):
    """A config, data folder or request that cannot work. The message names the file, the key and the remedy."""


USER_ERRORS = (LineError, InputError, DeviceError)


def already_running(data_dir: Path) -> LineError:
    return LineError(f"line.data_dir: another Flawline is running on {data_dir}. Stop it, or use another folder.")


def ends_the_line(error: object, *, restarted: bool) -> bool:
    """Whether trying again is pointless. A setup that has worked once, or an absent device, may come right."""
    return isinstance(error, InputError) or (isinstance(error, LineError | SetupError) and not restarted)
