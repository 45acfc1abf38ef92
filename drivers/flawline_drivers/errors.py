"""The errors that drivers raise. Each message names the cause and the remedy."""


class DeviceError(Exception):
    """A device is absent, silent or broken. It may come back, so a running line keeps trying."""


class SetupError(DeviceError):
    """The settings cannot work as they are, so trying again will not help."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(f"{key}: {message}")
        self.key = key
        self.message = message
