"""The error that this package raises for anything its user can put right."""


class InputError(Exception):
    """Bad images, settings or model files. The message names the cause and the remedy."""
