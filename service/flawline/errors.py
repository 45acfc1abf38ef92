"""Errors that end a command with one message and no traceback."""

from flawline_drivers.errors import DeviceError
from flawline_models.errors import InputError


class LineError(Exception):
    """A config, data folder or request that cannot work. The message names the file, the key and the remedy."""


USER_ERRORS = (LineError, InputError, DeviceError)
