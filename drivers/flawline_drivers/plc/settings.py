"""The `[plc]` table of each driver, apart from the drivers because their libraries are slow to import."""

from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyNetwork, ValidationInfo, field_validator, model_validator

from flawline_drivers.plc.signals import COMMANDS, MOTION_SIGNALS, STATUS, PlcType, Signal
from flawline_drivers.settings import Address, ConfigPath, Endpoint, Settings

Word = Annotated[int, Field(ge=0, le=0xFFFF)]

WordOrder = Literal["high-first", "low-first"]

BLOCK_OUTPUTS = {signal.name: signal for signal in STATUS if "box" not in signal.name}
BLOCK_INPUTS = {signal.name: signal for signal in COMMANDS if "box" not in signal.name}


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


class _CommonPlcSettings(Settings):
    use_speed: bool = True
    """Whether `speed_mm_s` counts. Switch it off if the PLC no longer gives the speed."""

    @property
    def motion_signals(self) -> frozenset[str]:
        """Those that the PLC has a way to give."""
        return MOTION_SIGNALS if self.use_speed else MOTION_SIGNALS - {"speed_mm_s"}


class ModbusSettings(_CommonPlcSettings):
    """A Modbus TCP server, which the PLC polls."""

    driver: Literal["modbus"] = "modbus"
    listen: Address = "127.0.0.1:5020"
    """The address and port to serve on."""
    allow: tuple[Annotated[IPvAnyNetwork, BeforeValidator(_network)], ...] = Field((), validate_default=True)
    """The addresses or networks that may connect. Needed unless `listen` is a loopback address."""
    word_order: WordOrder = "high-first"
    """Which half of a 32-bit number lies in the first of its two registers."""

    @field_validator("allow")
    @classmethod
    def _guarded(cls, allow: tuple[object, ...], info: ValidationInfo) -> tuple[object, ...]:
        if not allow and _leaves_loopback(info):
            raise ValueError('Modbus has no login, so off loopback list who may connect: allow = ["192.168.0.10"]')
        return allow


def _check_wiring(wiring: dict[str, int], signals: dict[str, Signal]) -> dict[str, int]:
    used: dict[tuple[bool, int], str] = {}
    for name, first in wiring.items():
        if name not in signals:
            raise ValueError(f'there is no signal "{name}" here; choose from {", ".join(signals)}')
        for address in range(first, first + signals[name].words):
            if address > 0xFFFF:
                raise ValueError(f"{name} takes two registers, so it cannot start at {first}")
            if (other := used.setdefault((signals[name].kind is PlcType.BOOL, address), name)) != name:
                raise ValueError(f"{other} and {name} share address {address}; give each its own")
    return wiring


class RegisterWrite(Settings):
    address: Word
    """A holding register, from 0."""
    value: Word
    """What to write there."""


class Watchdog(Settings):
    address: Word
    """The holding register that feeds the block's watchdog, from 0."""
    value: Word | None = None
    """What to write there. If left out, a number that keeps changing."""


class ModbusClientSettings(_CommonPlcSettings):
    """A remote I/O block, which we poll."""

    driver: Literal["modbus-client"]
    address: Address
    """The block's address and port."""
    unit: Annotated[int, Field(ge=0, le=255)] = 1
    """Its unit id."""
    word_order: WordOrder = "high-first"
    """Which half of a 32-bit number lies in the first of its two registers."""
    outputs: dict[str, Word] = Field(
        default={"inspection_ok": 0, "warning": 1, "stop_request": 2, "marker": 3, "heartbeat_bit": 4}
    )
    """The coil of each flag that is wired, and the holding register of each number."""
    inputs: dict[str, Word] = Field(default_factory=dict)
    """The discrete input of each flag that is wired, and the input register of each number."""
    on_connect: tuple[RegisterWrite, ...] = ()
    """Written in order after each connection, for example to arm or reset the block's watchdog."""
    watchdog: Watchdog | None = None
    """Written five times a second while the service lives."""

    @property
    def motion_signals(self) -> frozenset[str]:
        return super().motion_signals.intersection(self.inputs)

    @field_validator("outputs", "inputs")
    @classmethod
    def _wired(cls, wiring: dict[str, int], info: ValidationInfo) -> dict[str, int]:
        return _check_wiring(wiring, BLOCK_OUTPUTS if info.field_name == "outputs" else BLOCK_INPUTS)

    @model_validator(mode="after")
    def _fails_safe(self) -> Self:
        if not self.watchdog and not self.outputs.keys() & {"heartbeat", "heartbeat_bit"}:
            raise ValueError(
                "a block keeps its last outputs if the service dies; add heartbeat_bit to outputs, or set watchdog"
            )
        return self


class OpcUaSettings(_CommonPlcSettings):
    """An OPC UA server."""

    driver: Literal["opcua"]
    listen: Address = "127.0.0.1:4840"
    """The address and port to serve on."""
    certificate: ConfigPath | None = None
    """The server's certificate, PEM or DER. Needed unless `listen` is a loopback address."""
    private_key: ConfigPath | None = None
    """Its RSA key, with no password."""
    trusted: tuple[ConfigPath, ...] = ()
    """The certificates of the clients that may connect."""

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        keys = {"certificate": self.certificate, "private_key": self.private_key, "trusted": self.trusted}
        missing = [key for key, value in keys.items() if not value]
        if missing and len(missing) < len(keys):
            raise ValueError(f"certificate, private_key and trusted go together; add {' and '.join(missing)}")
        if missing and not Endpoint.parse(self.listen).is_loopback:
            raise ValueError("off loopback, OPC UA needs certificates; set certificate, private_key and trusted")
        return self
