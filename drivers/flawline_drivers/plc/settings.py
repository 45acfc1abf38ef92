"""The `[plc]` table of each driver, apart from the drivers because their libraries are slow to import."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, IPvAnyNetwork, ValidationInfo, field_validator

from flawline_drivers.settings import Address, Endpoint, Settings


def _network(text: object) -> IPv4Network | IPv6Network:
    try:
        network = ip_network(str(text).strip(), strict=False)
    except ValueError:
        raise ValueError('write an address such as "192.168.0.10", or a network such as "192.168.0.0/24"') from None
    if network.prefixlen == 0:
        raise ValueError("this lets everyone in; name the PLC's address or its network")
    return network


def _leaves_loopback(info: ValidationInfo) -> bool:
    return "listen" in info.data and not Endpoint.parse(info.data["listen"]).is_loopback


class ModbusSettings(Settings):
    """A Modbus TCP server, which the PLC polls."""

    driver: Literal["modbus"] = "modbus"
    listen: Address = "127.0.0.1:5020"
    """The address and port to serve on."""
    allow: tuple[Annotated[IPvAnyNetwork, BeforeValidator(_network)], ...] = Field((), validate_default=True)
    """The addresses or networks that may connect. Needed unless `listen` is a loopback address."""

    @field_validator("allow")
    @classmethod
    def _guarded(cls, allow: tuple[object, ...], info: ValidationInfo) -> tuple[object, ...]:
        if not allow and _leaves_loopback(info):
            raise ValueError('Modbus has no login, so off loopback list who may connect: allow = ["192.168.0.10"]')
        return allow
