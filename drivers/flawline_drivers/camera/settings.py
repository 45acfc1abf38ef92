"""Each camera driver's table in the line config."""

from typing import Annotated, Literal, Self

from pydantic import Field, FiniteFloat, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from flawline_drivers.camera.base import CommonCameraSettings
from flawline_drivers.settings import ConfigPath, Settings

FeatureValue = bool | int | FiniteFloat | str
DefectKind = Literal["spot", "hole", "stain", "warp-line", "running-line", "weft-bar", "colour", "dent", "cut"]


class EncoderSettings(Settings):
    mm_per_count: float
    """The web's travel for one count. Negative if the encoder counts down as the web goes forward."""
    chunk: str = "ChunkEncoderValue"
    """The chunk feature that holds the count."""
    bits: Annotated[int, Field(ge=8, le=64)] = 32
    """The counter's width, at which it wraps."""

    @field_validator("mm_per_count")
    @classmethod
    def _moves(cls, value: float) -> float:
        if value == 0:
            raise ValueError("give the wheel's circumference divided by its counts in a turn")
        return value


class GenicamSettings(CommonCameraSettings):
    driver: Literal["genicam"] = "genicam"
    producer: ConfigPath | None = None
    """The camera maker's GenTL producer, a .cti file. Left out, all those on GENICAM_GENTL64_PATH are tried."""
    serial: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    """The camera's serial number. Needed where several can be reached."""
    features: tuple[dict[str, FeatureValue], ...] = ()
    """Feature writes, made in this order at every connection, and read back. A command takes the value true."""
    speed_mm_s: PositiveFloat | None = None
    """The web's usual speed. It places a free-running camera's lines, and sizes a triggered camera's frames."""
    stops_with_machine: bool = False
    """A free-running camera's lines count only while the PLC's `machine_running` is 1."""
    encoder: EncoderSettings | None = None
    """Takes the position from the encoder count in each frame's chunk data."""

    @field_validator("features", mode="before")
    @classmethod
    def _one_table_is_a_list(cls, value: object) -> object:
        return [value] if isinstance(value, dict) else value

    @model_validator(mode="after")
    def _can_start_again(self) -> Self:
        if self.stops_with_machine and not self.speed_mm_s:
            raise ValueError("stops_with_machine: also give speed_mm_s, the web's speed while the machine runs")
        return self


class ReplaySettings(CommonCameraSettings):
    driver: Literal["replay"] = "replay"
    path: ConfigPath
    """A picture, a folder of pictures, or a recording."""
    repeat: PositiveInt = 1
    """How many times to play it."""
    line_rate_hz: PositiveFloat | None = None
    """Paces it like a camera, which never waits. Left out, it goes as fast as lines are taken."""


class SimulatedSettings(CommonCameraSettings):
    driver: Literal["simulated"] = "simulated"
    material: Literal["weave", "leather"] = "weave"
    """A twill, or a pebble grain."""
    colour: bool = False
    """RGB in place of grey."""
    width_px: Annotated[int, Field(ge=64, le=32768)] = 2048
    """Pixels in a line."""
    line_rate_hz: PositiveFloat | None = None
    """Paces it like a camera, which never waits. Left out, it goes as fast as lines are taken."""
    length_m: PositiveFloat | None = None
    """Where the web ends. Left out, it is endless."""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    """Chooses the roll. Cameras with one seed look at one web."""
    defects_per_m: Annotated[NonNegativeFloat, Field(le=20)] = 1.0
    """How many defects are planted."""
    defects: Annotated[tuple[DefectKind, ...], Field(min_length=1)] | None = None
    """The kinds to plant, in turn. Left out, those that are usual in the material."""
    roller_mm: Annotated[float, Field(ge=50)] | None = None
    """The circumference of a damaged roller, which marks the web once a turn."""
    edges_mm: tuple[float, float] | None = None
    """Where the web's wandering edges lie, against a dark background. Left out, the web fills the picture."""
    hide_mm: Annotated[float, Field(ge=100)] | None = None
    """Cuts the web into separate hides of about this length, which lie between `edges_mm`."""
    falloff: Annotated[float, Field(ge=0, lt=1)] = 0.1
    """The share of light that is missing at the ends of the line."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.edges_mm and self.edges_mm[1] - self.edges_mm[0] < 50:
            raise ValueError("edges_mm: give the left edge and then the right, at least 50 mm apart")
        if self.hide_mm and not self.edges_mm:
            raise ValueError("hide_mm: also give edges_mm, such as [20, 390], to say where the hides lie")
        return self
