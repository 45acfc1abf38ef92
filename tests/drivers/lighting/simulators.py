"""Light controllers at the far end of a pseudo-terminal, written from the protocols and not from the drivers."""

import os
import pty
import re
import select
import threading
import tty


class Simulator:
    """Has four channels. `port` is a link to the terminal, so that it can be unplugged and plugged in again."""

    def __init__(self, port):
        self.port = port
        self.heard = []
        self.spoil = lambda reply: reply
        self.highest = self.full
        self.power_cycle()
        self.plug_in()

    def power_cycle(self):
        self.levels = dict.fromkeys(range(1, 5), 0)

    def percent(self, channel):
        return self.levels[channel] * 100 / self.full

    def plug_in(self):
        self._master, self._slave = pty.openpty()
        tty.setraw(self._slave)
        self.port.symlink_to(os.ttyname(self._slave))
        self._plugged = True
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def unplug(self):
        self._plugged = False
        self._thread.join()
        os.close(self._master)
        os.close(self._slave)
        self.port.unlink()

    def _run(self):
        pending = b""
        while self._plugged:
            if select.select([self._master], [], [], 0.02)[0]:
                pending += os.read(self._master, 256)
            while command := re.match(self.frame, pending):
                pending = pending[command.end() :]
                self.heard.append(command[0])
                os.write(self._master, self.spoil(self.answer(command[0].decode()).encode()))


class Gardasoft(Simulator):
    frame = rb"[^\r]*\r"
    full = 100

    def power_cycle(self):
        super().power_cycle()
        self.modes = dict.fromkeys(self.levels, 0)
        self.event = ""

    def answer(self, command):
        command = command.strip().upper()
        return f"{command}{self._obey(command[:2], command[2:].split(','))}\n\r>"

    def _obey(self, verb, values):
        if verb == "GR":
            event, self.event = self.event, ""
            return event
        if verb not in ("RS", "ST"):
            return "Err 2"
        if (channel := int(values[0])) not in self.levels:
            return "Err 1"
        if verb == "ST":
            level, mode = self.levels[channel], self.modes[channel]
            return f"CH{channel},MD{mode},S{level:5.1f},  0.0,DL1.000ms,PU1.000ms,RT 0.0us,IP1,FL0,CS1.000A,RA1.000A"
        self.levels[channel], self.modes[channel] = min(float(values[1]), self.highest), 0
        return "Err 5" if float(values[1]) > self.highest else ""


class Xor(Simulator):
    frame = rb"\$.{7}"
    full = 255

    def power_cycle(self):
        super().power_cycle()
        self.on = set()

    def percent(self, channel):
        return super().percent(channel) if channel in self.on else 0

    def answer(self, command):
        verb, channel = command[1], int(command[2])
        if self._signed(command[:6]) != command or channel not in self.levels:
            return "&"
        if verb == "4":
            return self._signed(f"$4{channel}{self.levels[channel]:03X}")
        if verb == "3":
            self.levels[channel] = min(int(command[3:6], 16), self.highest)
        else:
            (self.on.add if verb == "1" else self.on.discard)(channel)
        return "$"

    @staticmethod
    def _signed(text):
        check = 0
        for character in text:
            check ^= ord(character)
        return f"{text}{check:02X}"


class Sa(Simulator):
    frame = rb"[^#]*#"
    full = 255

    def answer(self, command):
        letter, digits = command[1], command[2:-1]
        if (channel := ord(letter) - 64) not in self.levels:
            return ""
        if not digits:
            return f"{letter.lower()}{self.levels[channel]:04d}"
        self.levels[channel] = min(int(digits), self.highest)
        return letter if channel % 2 else letter.lower()


SIMULATORS = {"gardasoft": Gardasoft, "xor": Xor, "sa": Sa}
