"""Commands and their replies on a serial port that may be noisy, unplugged or dead."""

import re
import sys

import serial

from flawline_drivers.errors import DeviceError

REPLY_S = 0.5
MAX_REPLY_BYTES = 512
TRIES = 2

if sys.platform == "win32":
    _PORT_ERRORS = (OSError, ValueError)
else:
    import termios

    _PORT_ERRORS = (OSError, ValueError, termios.error)


class SerialPort:
    """Opens its port when first needed, and again after any failure."""

    def __init__(self, port: str, baud: int) -> None:
        self._serial = serial.Serial(baudrate=baud, timeout=REPLY_S, write_timeout=REPLY_S, exclusive=True)
        self._serial.port = port

    def query(self, command: bytes, reply: bytes, *, last: bytes, size: int = MAX_REPLY_BYTES) -> re.Match[bytes]:
        """Send `command`, read until the byte `last` or for `size` bytes, and match all of it with the pattern `reply`.

        Every command here can safely be repeated, so one burst of noise is no fault.
        """
        for _ in range(TRIES):
            answer = self._exchange(command, last, size)
            if match := re.fullmatch(reply, answer, re.DOTALL):
                return match
        self.close()
        asked = command.decode().strip()
        if not answer:
            raise self.error(f"does not answer {asked}. Check its power, its cable and the segments' channels")
        baud = self._serial.baudrate
        raise self.error(f"answered {asked} with {answer[:40]!r}. Check the driver, the baud rate ({baud}) and cable")

    def error(self, problem: str) -> DeviceError:
        return DeviceError(f"The light controller on {self._serial.port} {problem}.")

    def close(self) -> None:
        self._serial.close()

    def _exchange(self, command: bytes, last: bytes, size: int) -> bytes:
        try:
            if not self._serial.is_open:
                self._serial.open()
            self._serial.reset_input_buffer()
            self._serial.write(command)
            return self._serial.read_until(last, size)
        except _PORT_ERRORS as error:
            self.close()
            raise self.error(
                f"cannot be reached ({error}). Check that it is plugged in, that no other program has the port, "
                "and that this user may open it (group dialout)"
            ) from error
