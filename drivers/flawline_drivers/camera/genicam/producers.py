"""Finding GenTL producers and their cameras."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from genicam import genapi, gentl
from harvesters.core import DeviceInfo, Harvester, ParameterKey, ParameterSet

from flawline_drivers.errors import DeviceError, SetupError

SEARCH_PATH = "GENICAM_GENTL64_PATH"
GENICAM_ERRORS = (genapi.GenericException, gentl.GenericException)

# harvesters logs a traceback for each thing that a producer lacks, and a line for each incomplete frame.
_SILENT = logging.Logger("harvesters", logging.CRITICAL)


@dataclass(frozen=True, slots=True)
class DeviceSummary:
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


def search(producers: list[Path]) -> Harvester:
    harvester = Harvester(config=ParameterSet({ParameterKey.LOGGER: _SILENT}))
    for producer in producers:
        try:
            # Among several, one that is broken must not hide the others' cameras.
            harvester.add_file(str(producer), check_validity=len(producers) == 1)
        except OSError as error:
            raise SetupError("producer", f"cannot load {error}. Install the producer again.") from error
    harvester.update()
    return harvester


def list_devices(producer: Path) -> list[DeviceSummary]:
    with search([producer]) as harvester:
        return [describe(info) for info in harvester.device_info_list]


def describe(info: DeviceInfo) -> DeviceSummary:
    properties = info.property_dict
    return DeviceSummary(
        properties["serial_number"] or properties["id_"],
        properties["vendor"],
        properties["model"],
        properties["tl_type"],
    )


def optional_info(module: Any, name: str, default: Any) -> Any:
    """Reads a property that the producer may not implement, as GenTL allows for most of them."""
    try:
        return getattr(module, name)
    except gentl.GenericException:
        return default


def error_text(error: Exception) -> str:
    """The producer's own words, or else GenICam's without the place in its source."""
    quoted = re.search(r"\(Message from the source: (.+)\) \(ID: ", str(error))
    return (quoted[1] if quoted else str(error).split(" : ")[0]).strip().rstrip(".")


@contextmanager
def link_errors() -> Iterator[None]:
    try:
        yield
    except GENICAM_ERRORS as error:
        raise DeviceError(f"the link to the camera failed: {error_text(error)}. Check its power and cable.") from error
