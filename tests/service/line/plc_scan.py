"""A PLC's scan of a running line, over Modbus TCP."""

import logging
import threading
import time
from typing import NamedTuple

from pymodbus.client import ModbusTcpClient
from pymodbus.exceptions import ModbusException

from flawline_drivers.plc.base import Fault

INSPECTION_OK, WARNING, STOP_REQUEST, FAULT, OLDEST_BOX = 1, 2, 3, 7, 20
ACKNOWLEDGE, NEW_ROLL, MACHINE_RUNNING, ARTICLE_REQUEST, BOX_TAKEN = 60, 61, 62, 63, 66

logging.getLogger("pymodbus").setLevel(logging.CRITICAL)


class Scan(NamedTuple):
    at_s: float
    ok: bool
    signal: str
    """The fault's name, or "no answer"."""


class PlcScan:
    """Reads the signals again and again, and takes each box from the queue."""

    def __init__(self, port, period_s=0.02):
        self._period_s = period_s
        self.scans = []
        self.boxes = {}
        """When each defect id was first read."""
        self._client = ModbusTcpClient("127.0.0.1", port=port, timeout=1, retries=0)
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self._client.close()

    def since(self, at_s):
        return [scan for scan in self.scans if scan.at_s >= at_s]

    def _run(self):
        while not self._done.wait(self._period_s):
            try:
                while True:
                    words = self._client.read_holding_registers(0, count=34).registers
                    signal = Fault(words[FAULT]).name.lower().replace("_", " ")
                    self.scans.append(Scan(time.monotonic(), bool(words[INSPECTION_OK]), signal))
                    if not words[OLDEST_BOX]:
                        break
                    self.boxes.setdefault(words[OLDEST_BOX + 2] << 16 | words[OLDEST_BOX + 3], time.monotonic())
                    self._client.write_register(BOX_TAKEN, words[OLDEST_BOX])
            except ModbusException, OSError, IndexError:
                self.scans.append(Scan(time.monotonic(), False, "no answer"))
                self._client.close()
