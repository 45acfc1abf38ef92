"""PLCs. See docs/plc.md."""

from typing import Annotated

from pydantic import Field

from flawline_drivers.plc.base import Plc
from flawline_drivers.plc.settings import ModbusClientSettings, ModbusSettings, OpcUaSettings

PlcSettings = Annotated[ModbusSettings | ModbusClientSettings | OpcUaSettings, Field(discriminator="driver")]


def open_plc(settings: PlcSettings) -> Plc:
    """Raises SetupError for a port in use. Call `exchange` at once, so that a latched stop is shown from the start."""
    # Each driver is imported here, because the protocol libraries are slow to load.
    match settings:
        case ModbusSettings():
            from flawline_drivers.plc.modbus.server import open_modbus_server

            return open_modbus_server(settings)
        case ModbusClientSettings():
            from flawline_drivers.plc.modbus.client import open_modbus_client

            return open_modbus_client(settings)
        case OpcUaSettings():
            from flawline_drivers.plc.opcua.driver import open_opcua_server

            return open_opcua_server(settings)


def check_plc(settings: PlcSettings) -> None:
    """Raises DeviceError if the driver could not work now. Changes no signal."""
    if settings.driver == "modbus-client":
        from flawline_drivers.plc.modbus.client import probe

        probe(settings)
    else:
        open_plc(settings).close()
