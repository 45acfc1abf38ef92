"""Finding GenTL producers and their cameras, and connecting to one."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from genicam import genapi, gentl
from harvesters.core import DeviceInfo, Harvester, ImageAcquirer, ParameterKey, ParameterSet

from flawline_drivers.errors import DeviceError, SetupError

SEARCH_PATH = "GENICAM_GENTL64_PATH"
GENICAM_ERRORS = (genapi.GenericException, gentl.GenericException)

# harvesters logs a traceback for each thing that a producer lacks, and a line for each incomplete frame.
_SILENT = logging.Logger("harvesters", logging.CRITICAL)


@dataclass(frozen=True, slots=True)
class Device:
    serial: str
    vendor: str
    model: str
    transport: str


def find_producers(producer: Path | None) -> list[Path]:
    if producer:
        if not producer.is_file():
            raise SetupError("producer", f"there is no file {producer}. Give the path of the camera maker's .cti file.")
        return [producer]
    folders = [Path(folder) for folder in os.environ.get(SEARCH_PATH, "").split(os.pathsep) if folder]
    found = list(dict.fromkeys(file.resolve() for folder in folders for file in sorted(folder.glob("*.cti"))))
    if not found:
        raise SetupError(
            "producer",
            f"there is no .cti file on {SEARCH_PATH}. Install the camera maker's GenTL producer, or give its path.",
        )
    return found


def list_devices(producer: Path) -> list[Device]:
    with _searched([producer]) as harvester:
        return [_describe(info) for info in harvester.device_info_list]


@contextmanager
def connect(producer: Path | None, serial: str | None, chunks: bool = False) -> Iterator[ImageAcquirer]:
    with _searched(find_producers(producer)) as harvester:
        acquirer = _acquirer(harvester, _choose(harvester.device_info_list, serial), chunks)
        try:
            yield acquirer
        finally:
            with suppress(*GENICAM_ERRORS):
                acquirer.__exit__(None, None, None)


def reason(error: Exception) -> str:
    """GenICam's message, without the place in its source."""
    return str(error).split(" : ")[0].strip().rstrip(".")


@contextmanager
def _searched(producers: list[Path]) -> Iterator[Harvester]:
    harvester = Harvester(config=ParameterSet({ParameterKey.LOGGER: _SILENT}))
    try:
        for producer in producers:
            try:
                # Among several, one that is broken must not hide the others' cameras.
                harvester.add_file(str(producer), check_validity=len(producers) == 1)
            except OSError as error:
                raise SetupError("producer", f"cannot load {error}. Install the producer again.") from error
        harvester.update()
        yield harvester
    finally:
        with suppress(*GENICAM_ERRORS):
            harvester.reset()


def _describe(info: DeviceInfo) -> Device:
    facts = info.property_dict
    return Device(facts["serial_number"] or facts["id_"], facts["vendor"], facts["model"], facts["tl_type"])


def _choose(devices: list[DeviceInfo], serial: str | None) -> DeviceInfo:
    serials = sorted({_describe(info).serial for info in devices})
    if serial is None and len(serials) > 1:
        raise SetupError("serial", f"several cameras can be reached. Give one of: {', '.join(serials)}.")
    for info in devices:
        if serial in (None, _describe(info).serial):
            return info
    wanted = "no camera" if serial is None else f"no camera with the serial number {serial}"
    others = f" These do: {', '.join(serials)}." if serials else ""
    raise DeviceError(f"{wanted} answers.{others} Check its power, cable and address.")


def _acquirer(harvester: Harvester, info: DeviceInfo, chunks: bool) -> ImageAcquirer:
    config = ParameterSet(
        {
            # The chunk parser can throw on a camera whose chunks are off.
            ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: chunks,
            ParameterKey.TIMEOUT_PERIOD_ON_UPDATE_EVENT_DATA_CALL: 5,
        }
    )
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        return harvester.create(info, config=config)
    except GENICAM_ERRORS as error:
        raise DeviceError(
            f"cannot open camera {_describe(info).serial}: {reason(error)}. Close any other program that uses it."
        ) from error
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, on_interrupt)
