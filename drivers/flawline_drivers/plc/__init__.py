"""PLCs. See docs/plc.md."""

from importlib import import_module
from typing import Annotated

from pydantic import Field

from flawline_drivers.plc.base import Plc
from flawline_drivers.plc.settings import ModbusClientSettings, ModbusSettings, OpcUaSettings

PlcSettings = Annotated[ModbusSettings | ModbusClientSettings | OpcUaSettings, Field(discriminator="driver")]

_MODULES = {"modbus": "modbus_server", "modbus-client": "modbus_client", "opcua": "opcua"}


def open_plc(settings: PlcSettings) -> Plc:
    """Raises SetupError for a port in use. Call `exchange` at once, so that a latched stop is shown from the start."""
    plc: Plc = import_module(f"{__name__}.{_MODULES[settings.driver]}").open_link(settings)
    return plc


def check_plc(settings: PlcSettings) -> None:
    """Raises DeviceError if the driver could not work now. Changes no signal."""
    if settings.driver == "modbus-client":
        from flawline_drivers.plc.modbus_client import probe

        probe(settings)
    else:
        open_plc(settings).close()
