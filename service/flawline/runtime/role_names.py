"""The names of a line's processes, apart from their table so that `--help` is quick."""

from enum import StrEnum


class RoleName(StrEnum):
    ALARM = "alarm"
    ACQUISITION = "acquisition"
    WORKER = "worker"
    HMI = "web"
    SHADOW = "shadow"
