"""A `[[lights]]` table."""

from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import Field, PositiveInt, ValidationInfo, field_validator

from flawline_drivers.errors import SetupError
from flawline_drivers.settings import Settings

DEFAULT_LEVEL = 50.0


class Segment(Settings):
    """A part of the arc that is dimmed as one."""

    name: Annotated[str, Field(min_length=1, max_length=40)]
    """What levels call this segment."""
    channel: Annotated[int, Field(ge=1, le=8)]
    """The controller's output, from 1. On an "sa" controller, A is 1."""
    angle_deg: Annotated[float, Field(gt=-90, lt=90)] = 0.0
    """From the camera's axis, along the web, with the mount level: 0 is axial, and near ±90 is grazing."""


def _unknown_segment(name: str, segments: tuple[Segment, ...]) -> str:
    return f'the light has no segment "{name}"; it has {", ".join(segment.name for segment in segments)}'


class CommonLightSettings(Settings):
    camera: str | None = None
    """The name of the camera that this light serves; the first if left out."""
    segments: Annotated[tuple[Segment, ...], Field(min_length=1)]
    """The segments of the arc."""
    tilt_deg: float = 0.0
    """The mount's tilt, which adds to every segment's angle."""
    levels: dict[str, Annotated[float, Field(ge=0, le=100)]] = Field(default_factory=dict)
    """Percent for each segment, unless the article says otherwise. Those not named are off; with none, all are 50."""
    min_gain: Annotated[float, Field(ge=0.5, le=1)] = 0.9
    """Holding the brightness never lowers the levels below this factor."""
    max_gain: Annotated[float, Field(ge=1, le=2)] = 1.25
    """Holding the brightness never raises the levels above this factor. With both at 1, it is not held."""

    @field_validator("segments")
    @classmethod
    def _distinct(cls, segments: tuple[Segment, ...]) -> tuple[Segment, ...]:
        for key in ("name", "channel"):
            if len({getattr(segment, key) for segment in segments}) < len(segments):
                raise ValueError(f"two segments have the same {key}; give each its own")
        return segments

    @field_validator("tilt_deg")
    @classmethod
    def _above_the_web(cls, tilt_deg: float, info: ValidationInfo) -> float:
        for segment in info.data.get("segments", ()):
            if abs(segment.angle_deg + tilt_deg) >= 90:
                raise ValueError(f'this puts segment "{segment.name}" below the web; angle and tilt must stay under 90')
        return tilt_deg

    @field_validator("levels")
    @classmethod
    def _known(cls, levels: dict[str, float], info: ValidationInfo) -> dict[str, float]:
        if segments := info.data.get("segments"):
            for name in levels.keys() - {segment.name for segment in segments}:
                raise ValueError(_unknown_segment(name, segments))
        return levels

    def levels_for(self, article_levels: Mapping[str, float]) -> dict[str, float]:
        """Percent for every segment: the article's, else the light's own. Raises SetupError if they cannot work."""
        unnamed = 0.0 if self.levels else DEFAULT_LEVEL
        levels = {segment.name: self.levels.get(segment.name, unnamed) for segment in self.segments}
        for name, level in article_levels.items():
            if name not in levels:
                raise SetupError("light", f"{_unknown_segment(name, self.segments)}.")
            if not 0 <= level <= 100:
                raise SetupError("light", f'segment "{name}" is set to {level:g}; give 0 to 100 percent.')
            levels[name] = level
        return levels


class SerialLightSettings(CommonLightSettings):
    """A controller on a serial port."""

    driver: Literal["gardasoft", "xor", "sa"]
    port: Annotated[str, Field(min_length=1)]
    """Such as "/dev/ttyUSB0". A name under /dev/serial/by-id/ stays the same when the adapter is plugged in again."""
    baud: PositiveInt | None = None
    """If not the family's usual rate: 115200 for "gardasoft", 9600 for "xor" and 19200 for "sa"."""


class SimulatedLightSettings(CommonLightSettings):
    """A rig with no hardware, which lights the simulated camera's web."""

    driver: Literal["simulated"]


LightSettings = Annotated[SerialLightSettings | SimulatedLightSettings, Field(discriminator="driver")]
