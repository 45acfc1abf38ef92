"""Cameras. See docs/cameras.md."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Annotated

from pydantic import Field

from flawline_drivers.camera.base import Camera, CameraContext
from flawline_drivers.camera.settings import GenicamSettings, ReplaySettings, SimulatedSettings

CameraSettings = Annotated[GenicamSettings | ReplaySettings | SimulatedSettings, Field(discriminator="driver")]

# Named, not imported: harvesters and numba load only in a process that uses them.
_DRIVERS = {
    "genicam": "genicam.driver:open_genicam",
    "replay": "replay:open_replay",
    "simulated": "simulated.web:open_simulated",
}


def open_camera(settings: CameraSettings, surroundings: CameraContext) -> Camera:
    """Raises SetupError if the settings cannot work, and DeviceError if a later try might."""
    open_driver: Callable[..., Camera] = resolve_name(f"{__name__}.{_DRIVERS[settings.driver]}")
    if settings.flat_field is None:
        return open_driver(settings, surroundings)
    from flawline_drivers.camera.flat_field import CorrectedCamera, Correction, FlatField

    correction = Correction(FlatField.read(settings.flat_field))
    return CorrectedCamera(open_driver(settings, surroundings), correction)
