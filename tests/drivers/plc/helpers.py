"""What the PLC tests share: a stand-in for the alarm process, and mbpoll."""

import re
import subprocess
import threading
import time

from asyncua import ua
from pydantic import TypeAdapter

from flawline_drivers.plc import PlcSettings, open_plc
from flawline_drivers.plc.base import DefectBox, Fault, Inputs, Outputs
from tests.needs import need_program

RUNNING = Outputs(inspection_ok=True, fault=Fault.NONE, position_mm=123456.7, article_number=3, roll_number=70000)


def plc_settings(**table):
    return TypeAdapter(PlcSettings).validate_python(table)


def box(sequence):
    return DefectBox(sequence, 100000 + sequence, 812.5, 20000.0 + sequence, 3.2, 41.0, 2.75, 4, "hole")


def wait_for(condition, limit_s=30):
    deadline = time.monotonic() + limit_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


class FakeAlarm:
    """Exchanges `outputs` a hundred times a second, and keeps what came back."""

    def __init__(self, outputs=RUNNING, /, **table):
        self.outputs = outputs
        self.hung = False
        self.inputs = Inputs()
        self.acknowledged = self.new_rolls = self.exchanges = 0
        self.articles = []
        self.plc = open_plc(plc_settings(**table))
        self._done = threading.Event()
        self._exchange()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()
        self.plc.close()

    def settle(self):
        """Wait until what has been written, either way, has been exchanged."""
        target = self.exchanges + 3
        wait_for(lambda: self.exchanges >= target)

    def _run(self):
        while not self._done.wait(0.01):
            if not self.hung:
                self._exchange()

    def _exchange(self):
        self.inputs = inputs = self.plc.exchange(self.outputs)
        self.acknowledged += inputs.acknowledge
        self.new_rolls += inputs.new_roll
        if inputs.article_number is not None:
            self.articles.append(inputs.article_number)
        self.exchanges += 1


def mbpoll(port, table, address, *, count=1, write=(), unit=1):
    """The values read, or mbpoll's complaint. Tables: 0 coils, 1 discrete inputs, 3 input and 4 holding registers."""
    command = [need_program("mbpoll"), "-m", "tcp", "-p", port, "-a", unit, "-0", "-1", "-B", "-o", 10, "-t", table]
    command += ["-r", address, *([] if write else ["-c", count]), "127.0.0.1", *write]
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        return done.stderr
    return [int(value) for value in re.findall(r"^\[\d+\]:\s+(-?\d+)", done.stdout, re.MULTILINE)]


def opcua_signal(client, name):
    return client.get_node(ua.NodeId.from_string(f"ns=2;s={name}"))
