"""The controllers' protocols. Levels are in each controller's own steps, by channel."""

import operator
import re
from collections.abc import Mapping
from functools import reduce
from typing import Protocol

from flawline_drivers.lighting.serial_port import SerialPort
from flawline_drivers.lighting.settings import LightSettings


class LightController(Protocol):
    """An LED controller. Its methods raise DeviceError if it does not answer, or refuses."""

    steps: int
    """The level that stands for 100 %."""

    def write(self, channel: int, level: int) -> None: ...

    def read(self, channel: int) -> int | None:
        """Returns the channel's level, or None if the channel is not in continuous mode."""

    def maintain(self, levels: Mapping[int, int]) -> None:
        """Does the periodic checks for faults that reading the levels back would not show."""

    def close(self) -> None: ...


class GardasoftController:
    """Gardasoft RT: a command ends with CR, and its reply echoes it and ends with a prompt."""

    steps = 1000
    baud = 115200

    _CLAMPED = 5
    """The controller limited the level, which reading it back will show."""
    _REFUSALS: Mapping[int, str] = {
        1: "a bad value; check the segment's channel",
        2: "an unknown command",
        3: "a badly written number",
        4: "the wrong number of values",
    }
    _FAULTS: Mapping[int, str] = {
        **dict.fromkeys([19, 129], "a light with no rating; set its current rating on the controller"),
        **dict.fromkeys([21, 22, 23, 132], "a light that it cannot sense; check the light's wiring"),
        **dict.fromkeys([40, 41, 45, 131], "too much current; check the light's wiring and rating"),
        **dict.fromkeys([44, 46, 47, 130], "overheating; cool it or lower the levels"),
    }

    def __init__(self, port: SerialPort) -> None:
        self._port = port

    def write(self, channel: int, level: int) -> None:
        self._query(f"RS{channel},{level / 10:g}", rb"\s*", harmless_error=self._CLAMPED)

    def read(self, channel: int) -> int | None:
        status = self._query(f"ST{channel}", rb"\s*CH *%d, *MD *(?P<mode>\d), *S *(?P<level>\d+(\.\d+)?),.*" % channel)
        return round(float(status["level"]) * 10) if status["mode"] == b"0" else None

    def maintain(self, levels: Mapping[int, int]) -> None:
        event = self._query("GR", rb"\s*(Evt *(?P<channel>\d), *(?P<code>\d+).*)?")
        if event["code"] and int(event["channel"]) in (0, *levels) and (fault := self._FAULTS.get(int(event["code"]))):
            raise self._port.error(f"reports event {int(event['code'])} on channel {int(event['channel'])}: {fault}")

    def close(self) -> None:
        self._port.close()

    def _query(self, command: str, body: bytes, harmless_error: int | None = None) -> re.Match[bytes]:
        sent = command.encode()
        reply = self._port.query(sent + b"\r", re.escape(sent) + rb"(\s*Err *(?P<error>\d+).*|%b)>" % body, last=b">")
        if reply["error"] and (code := int(reply["error"])) != harmless_error:
            reason = self._REFUSALS.get(code) or self._FAULTS.get(code, "see its manual")
            raise self._port.error(f"refused {command} with Err {code}: {reason}")
        return reply


def xor_frame(command: int, channel: int, level: int) -> bytes:
    body = b"$%d%d%03X" % (command, channel, level)
    return body + b"%02X" % reduce(operator.xor, body)


class XorController:
    """The "$" family, as on OPT units: frames of 8 bytes that end with a checksum."""

    steps = 255
    baud = 9600

    _ON, _SET, _READ = 1, 3, 4

    def __init__(self, port: SerialPort) -> None:
        self._port = port

    def write(self, channel: int, level: int) -> None:
        self._query(xor_frame(self._SET, channel, level), rb"\$", 1)

    def read(self, channel: int) -> int | None:
        for _ in range(2):
            frame = self._query(xor_frame(self._READ, channel, 0), rb"\$4%d[0-9A-Fa-f]{5}" % channel, 8)
            if frame.upper() == xor_frame(self._READ, channel, level := int(frame[3:6], 16)):
                return level
        raise self._port.error(f"answered {frame.decode()}, whose checksum is wrong. Check the cable")

    def maintain(self, levels: Mapping[int, int]) -> None:
        # A channel that is switched off still reads back its level.
        for channel, level in levels.items():
            self._query(xor_frame(self._ON, channel, level), rb"\$", 1)

    def close(self) -> None:
        self._port.close()

    def _query(self, frame: bytes, reply: bytes, size: int) -> bytes:
        for _ in range(2):  # A frame that noise has damaged is refused too.
            if (answer := self._port.query(frame, b"&|" + reply, last=b"&", size=size)[0]) != b"&":
                return answer
        raise self._port.error(f"refused {frame.decode()}. Check that it has a channel {frame[2:3].decode()}")


class SaController:
    """The "SA" family, as on CST units: plain text with no checksum and no refusal."""

    steps = 255
    baud = 19200

    def __init__(self, port: SerialPort) -> None:
        self._port = port

    def write(self, channel: int, level: int) -> None:
        letter = self._letter(channel)
        self._port.query(b"S%b%04d#" % (letter, level), b"(?i)" + letter, last=b"#", size=1)

    def read(self, channel: int) -> int | None:
        letter = self._letter(channel)
        return int(self._port.query(b"S%b#" % letter, rb"(?i)%b(\d{4})" % letter, last=b"#", size=5)[1])

    def maintain(self, levels: Mapping[int, int]) -> None:
        pass

    def close(self) -> None:
        self._port.close()

    @staticmethod
    def _letter(channel: int) -> bytes:
        return b"ABCDEFGH"[channel - 1 : channel]


class SimulatedController:
    steps = 1000

    def __init__(self) -> None:
        self._levels: dict[int, int] = {}

    def write(self, channel: int, level: int) -> None:
        self._levels[channel] = level

    def read(self, channel: int) -> int | None:
        return self._levels.get(channel)

    def maintain(self, levels: Mapping[int, int]) -> None:
        pass

    def close(self) -> None:
        pass


_FAMILIES: dict[str, type[GardasoftController | XorController | SaController]] = {
    "gardasoft": GardasoftController,
    "xor": XorController,
    "sa": SaController,
}


def controller_for(settings: LightSettings) -> LightController:
    """Makes the controller that the settings name. Its port is opened at first use."""
    if settings.driver == "simulated":
        return SimulatedController()
    family = _FAMILIES[settings.driver]
    return family(SerialPort(settings.port, settings.baud or family.baud))
