"""What all drivers' settings share."""

import os
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Settings(BaseModel):
    """A table of the line config. An attribute's docstring is its help in the JSON Schema and the manual."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


def _from_config_folder(path: Path, info: ValidationInfo) -> Path:
    if any(character < " " for character in str(path)):
        raise ValueError("a backslash between double quotes changes the letter after it; write the path with /")
    folder: Path = (info.context or {}).get("folder", Path())
    return (folder / os.path.expanduser(str(path).replace("\\", "/"))).absolute()  # noqa: PTH111 (Path's can raise)


ConfigPath = Annotated[Path, AfterValidator(_from_config_folder)]
"""A path that, if relative, starts at the `folder` in the validation context."""


class Endpoint(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, address: str) -> Endpoint:
        host, _, port = address.strip().rpartition(":")
        if not host or not port.isdecimal() or not 0 < int(port) < 65536:
            raise ValueError('write it as host and port, such as "127.0.0.1:5020"')
        return cls(host.strip("[]"), int(port))

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def _checked_address(address: str) -> str:
    Endpoint.parse(address)
    return address.strip()


Address = Annotated[str, AfterValidator(_checked_address)]
