"""A real MQTT broker for tests."""

import getpass
import socket
import subprocess
from contextlib import contextmanager
from itertools import takewhile

from tests.drivers.plc.helpers import wait_for
from tests.needs import free_port, need_program


class Broker:
    """Mosquitto, with a subscriber whose messages it keeps, across its own restarts too."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.settings = {"broker": f"127.0.0.1:{self.port}", "topic": "mill/loom-7"}

    @contextmanager
    def running(self, *more):
        config = self.folder / "mosquitto.conf"
        lines = [f"user {getpass.getuser()}", "persistence true", f"persistence_location {self.folder}/"]
        config.write_text(
            "\n".join([*lines, f"listener {self.port} 127.0.0.1", *(more or ["allow_anonymous true"]), ""])
        )
        with subprocess.Popen([need_program("mosquitto"), "-c", config], stderr=subprocess.DEVNULL) as process:
            try:
                wait_for(self._listens)
                yield
            finally:
                process.terminate()

    def receive(self, subtopic, count, *options):
        command = [*self._subscriber(subtopic), *(["-C", str(count)] if count else ["-E"])]
        return subprocess.run([*command, *options], capture_output=True, check=True).stdout.split()

    def kept(self, subtopic):
        """All that has come since the last `receive`."""
        publish = [need_program("mosquitto_pub"), "-h", "127.0.0.1", "-p", str(self.port), "-q", "1"]
        subprocess.run([*publish, "-t", f"mill/loom-7/{subtopic}", "-m", "end"], check=True)
        with subprocess.Popen(self._subscriber(subtopic), stdout=subprocess.PIPE) as subscriber:
            messages = list(takewhile(lambda message: message != b"end\n", subscriber.stdout))
            subscriber.terminate()
        return messages

    def _subscriber(self, subtopic):
        command = [need_program("mosquitto_sub"), "-h", "127.0.0.1", "-p", str(self.port), "-q", "1", "-W", "30"]
        return [*command, "-c", "-i", subtopic, "-t", f"mill/loom-7/{subtopic}"]

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
