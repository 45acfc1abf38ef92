"""Cameras. See docs/cameras.md."""

from typing import Annotated

from pydantic import Field

from flawline_drivers.camera.base import Camera, CameraContext
from flawline_drivers.camera.settings import GenicamSettings, ReplaySettings, SimulatedSettings

CameraSettings = Annotated[GenicamSettings | ReplaySettings | SimulatedSettings, Field(discriminator="driver")]


def open_camera(settings: CameraSettings, context: CameraContext) -> Camera:
    """Raises SetupError if the settings cannot work, and DeviceError if a later try might."""
    if settings.flat_field is None:
        return _open_driver(settings, context)
    from flawline_drivers.camera.flat_field import CorrectedCamera, FlatField, FlatFieldCorrection

    correction = FlatFieldCorrection(FlatField.read(settings.flat_field))
    return CorrectedCamera(_open_driver(settings, context), correction)


def _open_driver(settings: CameraSettings, context: CameraContext) -> Camera:
    # Each driver is imported here, so that harvesters and numba load only in a process that uses them.
    match settings:
        case GenicamSettings():
            from flawline_drivers.camera.genicam.driver import GenicamCamera

            return GenicamCamera(settings)
        case ReplaySettings():
            from flawline_drivers.camera.replay import open_replay

            return open_replay(settings, context)
        case SimulatedSettings():
            from flawline_drivers.camera.simulated.web import open_simulated

            return open_simulated(settings, context)
