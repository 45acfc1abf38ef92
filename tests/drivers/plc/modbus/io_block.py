"""A remote I/O block for tests."""

import asyncio
import threading

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from tests.drivers.plc.helpers import mbpoll
from tests.needs import free_port


class Block:
    """pymodbus's server as an I/O block with 16 of everything."""

    def __init__(self):
        self.port = free_port()
        self.table = {"driver": "modbus-client", "address": f"127.0.0.1:{self.port}"}
        self.writes = []
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.power_on()

    def power_on(self):
        async def start():
            bits = [[SimData(0, values=[False] * 16, datatype=DataType.BITS)] for _ in range(2)]
            words = [[SimData(0, values=[0] * 16, datatype=DataType.REGISTERS)] for _ in range(2)]
            device = SimDevice(1, simdata=(*bits, *words))
            self._server = ModbusTcpServer(device, address=("127.0.0.1", self.port), trace_pdu=self._trace)
            await self._server.serve_forever(background=True)

        self._call(start())

    def power_off(self):
        self._call(self._server.shutdown())

    def close(self):
        self.power_off()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def coils(self, count=4):
        return mbpoll(self.port, 0, 0, count=count)

    def set_inputs(self, *levels):
        self._call(self._server.async_setValues(1, 2, 0, [bool(level) for level in levels]))

    def set_input_registers(self, *words):
        self._call(self._server.async_setValues(1, 4, 0, list(words)))

    def written(self, function, address):
        return [values for code, at, values in self.writes if (code, at) == (function, address)]

    def _trace(self, sending, pdu):
        if not sending and pdu.function_code in (6, 15):
            self.writes.append(
                (pdu.function_code, pdu.address, list(pdu.bits if pdu.function_code == 15 else pdu.registers))
            )
        return pdu

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(30)
