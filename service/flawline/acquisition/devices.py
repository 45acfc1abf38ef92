"""Opening a camera together with its light."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from flawline.config import LineConfig
from flawline.errors import LineError, config_table
from flawline_drivers.camera import CameraSettings, open_camera
from flawline_drivers.camera.base import Camera, CameraContext
from flawline_drivers.lighting import LightRig
from flawline_models.images import find_images, read_image


@dataclass(frozen=True)
class CameraStation:
    settings: CameraSettings
    camera: Camera
    rig: LightRig | None


def camera_index(config: LineConfig, name: str | None) -> int:
    """Of the camera with that name, or of the first for None."""
    names = [camera.name for camera in config.cameras]
    if name is not None and name not in names:
        raise LineError(f"There is no camera '{name}'. The config has: {', '.join(names)}.")
    return names.index(name) if name else 0


@contextmanager
def open_station(
    config: LineConfig,
    camera_name: str | None = None,
    *,
    levels: Mapping[str, float] | None = None,
    resume_line: int = 0,
) -> Iterator[CameraStation]:
    """The light is set to `levels`, or to the first article's. A silent controller shows at the rig's `maintain`."""
    index = camera_index(config, camera_name)
    settings, rig = config.cameras[index], None
    with ExitStack() as stack:
        if light := config.light(settings.name):
            memory = None if levels is None else config.line.data_dir / f"light-{index}.json"
            rig = stack.enter_context(closing(LightRig(light, memory)))
            article = config.catalogue[config.first_article] if config.catalogue else config.inspection
            set_light(rig, article.light if levels is None else levels)
        with config_table(f"cameras[{index}]"):
            lamps = rig.lamps if rig and rig.settings.driver == "simulated" else None
            camera = open_camera(settings, CameraContext(find_images, read_image, lamps, resume_line))
        yield CameraStation(settings, stack.enter_context(closing(camera)), rig)


def set_light(rig: LightRig, levels: Mapping[str, float]) -> None:
    """An article's levels cover all the line's lights; each takes those of its own segments."""
    rig.set_levels({segment.name: levels[segment.name] for segment in rig.settings.segments if segment.name in levels})
