"""An open camera, and whether it still answers."""

import ctypes
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from harvesters.core import DeviceInfo, ImageAcquirer, ParameterKey, ParameterSet

from flawline_drivers.camera.genicam.producers import GENICAM_ERRORS, describe, error_text, find_producers, search
from flawline_drivers.errors import DeviceError, SetupError

PING_TIMEOUT_S = 1.2


class CameraConnection:
    def __init__(self, producer: Path | None, serial: str | None) -> None:
        self._harvester = search(find_producers(producer))
        try:
            self.acquirer = self._open(_choose_device(self._harvester.device_info_list, serial))
        except DeviceError:
            self._harvester.reset()
            raise
        remote = self.acquirer.remote_device
        # genicam's binding holds the GIL while a dead camera keeps it waiting, for seconds. ctypes lets go of it.
        self._read_port = ctypes.CDLL(self.acquirer.system.parent.path_name).GCReadPort
        self._port = ctypes.c_void_p(int(remote.port.handle))
        self._register = ctypes.c_uint64(_register_behind(remote.node_map.Width, remote.port) or 0)
        self._ping: threading.Thread | None = None
        self._pinged_s = 0.0
        self._status = 0

    def ping(self) -> None:
        """Starts to read a register, unless a read is under way."""
        if not (self._ping and self._ping.is_alive()) and not self._status:
            self._ping, self._pinged_s = threading.Thread(target=self._read_register, daemon=True), time.monotonic()
            self._ping.start()

    def is_gone(self, wait: bool = False) -> bool:
        """Whether the last ping failed, or is overdue."""
        if self._ping is None:
            return False
        if wait:
            self._ping.join(self._pinged_s + PING_TIMEOUT_S - time.monotonic())
        is_overdue = wait or time.monotonic() - self._pinged_s > PING_TIMEOUT_S
        return bool(self._status) or (self._ping.is_alive() and is_overdue)

    def close(self) -> None:
        """A camera that is gone is left open, and can be opened again only in a new process."""
        self.ping()
        if self.is_gone(wait=True):
            # Each step of closing would wait for it in turn, with the GIL held, and then again at exit.
            # harvesters registers that second attempt itself, and has no public way to cancel it.
            self.acquirer._finalizer.atexit = self._harvester._finalizer.atexit = False
            return
        with suppress(*GENICAM_ERRORS):
            self.acquirer.__exit__(None, None, None)  # Unlike `destroy`, this is never run again at exit.
        with suppress(*GENICAM_ERRORS):
            self._harvester.reset()

    def _read_register(self) -> None:
        value, size = ctypes.create_string_buffer(4), ctypes.c_size_t(4)
        self._status = self._read_port(self._port, self._register, value, ctypes.byref(size))

    def _open(self, info: DeviceInfo) -> ImageAcquirer:
        config = {
            ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False,  # it can throw if the camera's chunks are off
            ParameterKey.TIMEOUT_PERIOD_ON_UPDATE_EVENT_DATA_CALL: 0,
        }
        on_interrupt = signal.getsignal(signal.SIGINT)
        try:
            return self._harvester.create(info, config=ParameterSet(config))
        except GENICAM_ERRORS as error:
            raise DeviceError(
                f"cannot open camera {describe(info).serial}: {error_text(error)}. "
                "Close any other program that uses it."
            ) from error
        finally:
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGINT, on_interrupt)


def _choose_device(devices: list[DeviceInfo], serial: str | None) -> DeviceInfo:
    serials = sorted({describe(info).serial for info in devices})
    if serial is None and len(serials) > 1:
        raise SetupError("serial", f"several cameras can be reached. Give one of: {', '.join(serials)}.")
    for info in devices:
        if serial in (None, describe(info).serial):
            return info
    wanted = "no camera" if serial is None else f"no camera with the serial number {serial}"
    others = f" These do: {', '.join(serials)}." if serials else ""
    raise DeviceError(f"{wanted} answers.{others} Check its power, cable and address.")


def _register_behind(feature: Any, port: Any) -> int | None:
    """The address of a readable register that this feature depends on."""
    with suppress(AttributeError, *GENICAM_ERRORS):
        port.read(feature.address, 4)
        return int(feature.address)
    children = (child for child in feature.node.children if hasattr(child, "node"))
    return next((address for child in children if (address := _register_behind(child, port)) is not None), None)
