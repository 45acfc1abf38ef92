"""The tables of a line config."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from flawline.config.articles import DEFAULT_ARTICLE, DEFAULT_RULES, Article, Recipe, Rule
from flawline.config.grading import Grading, Roller, RollSettings
from flawline.config.shifts import Shift
from flawline_drivers.camera import CameraSettings
from flawline_drivers.lighting import LightSettings
from flawline_drivers.mqtt import MqttSettings
from flawline_drivers.plc import PlcSettings
from flawline_drivers.settings import Address, ConfigPath, Endpoint, Settings
from flawline_models.core.providers import Provider
from flawline_models.core.shapes import SHAPES
from flawline_models.core.strips import BAND_LINES, STRIP_LINES


class LineSettings(Settings):
    name: Annotated[str, Field(min_length=1, max_length=80)]
    """What screens, metrics and reports call this line."""
    data_dir: Annotated[ConfigPath, Field(validate_default=True)] = Path("data")
    """The folder for the database, the journal and the last good config."""
    classes: tuple[str, ...] = SHAPES
    """The labels that the PLC knows, numbered from 1. Any other reads as 0."""


class InspectionSettings(Recipe):
    article: str | None = None
    """The article to run, until the PLC or an operator picks another."""
    workers: Annotated[int, Field(ge=0, le=256)] | None = None
    """Worker processes on this machine; by default one for each core, at most 8."""
    strip_lines: Annotated[int, Field(ge=1, le=8192)] = STRIP_LINES
    """Lines in a full strip, rounded up to a multiple of 32. It changes delay and speed, never the defects."""
    max_wait_s: Annotated[float, Field(gt=0, le=10)] = 0.2
    """On a slow web, lines wait no longer than this for a provisional verdict."""
    provider: Provider = "cpu"
    """Where the networks run."""

    @field_validator("strip_lines")
    @classmethod
    def _whole_bands(cls, lines: int) -> int:
        return -(-lines // BAND_LINES) * BAND_LINES


class AlarmSettings(Settings):
    when_blind: Literal["warn", "stop"] = "warn"
    """What to do when web passes, or may pass, unjudged."""
    blind_s: NonNegativeFloat = 3.0
    """How long the line may be blind before `when_blind = "stop"` acts."""
    warning_s: PositiveFloat = 10.0
    """How long a defect holds the warning, unless it is acknowledged."""
    marker_s: PositiveFloat = 0.2
    """The length of a marker pulse."""


class HttpSettings(Settings):
    listen: Address = "127.0.0.1:9108"
    """For /metrics, /healthz and the operator page."""
    user: str = "operator"
    """The login's name."""
    password_file: ConfigPath | None = None
    """A file that holds the login's password. Required off loopback."""

    @model_validator(mode="after")
    def _protected(self) -> Self:
        if not Endpoint.parse(self.listen).is_loopback and self.password_file is None:
            raise ValueError("a page that is open to the network needs a login; set password_file")
        return self


class NetworkSettings(Settings):
    workers: Address | None = None
    """Where workers on other hosts join. The next port for each camera is used too."""
    events: Address | None = None
    """A TCP address for the ZeroMQ PUB socket of defect events."""
    keys: ConfigPath | None = None
    """The folder that `flawline keys` made. Required off loopback."""

    @model_validator(mode="after")
    def _protected(self) -> Self:
        addresses = [Endpoint.parse(address) for address in (self.workers, self.events) if address]
        if self.keys is None and not all(address.is_loopback for address in addresses):
            raise ValueError("ZeroMQ off loopback needs CURVE; run `flawline keys FOLDER` and set keys to that folder")
        return self


class StorageSettings(Settings):
    max_gb: PositiveFloat = 10.0
    """Past this size the oldest pictures go, and after them the oldest rolls."""
    min_free_gb: NonNegativeFloat = 0.2
    """The database does not grow while the disk has less room than this."""


class LineConfig(Settings):
    line: LineSettings
    cameras: Annotated[tuple[CameraSettings, ...], Field(min_length=1, max_length=16)]
    lights: tuple[LightSettings, ...] = ()
    inspection: InspectionSettings = InspectionSettings()
    articles: dict[str, Article] = Field(default_factory=dict)
    rules: tuple[Rule, ...] = DEFAULT_RULES
    alarm: AlarmSettings = AlarmSettings()
    grading: Grading = Grading()
    rollers: tuple[Roller, ...] = ()
    shifts: tuple[Shift, ...] = ()
    plc: PlcSettings | None = None
    mqtt: MqttSettings | None = None
    http: HttpSettings = HttpSettings()
    network: NetworkSettings = NetworkSettings()
    storage: StorageSettings = StorageSettings()

    @cached_property
    def catalogue(self) -> dict[str, Article]:
        """Every article that can run, with what it inherits filled in."""
        inherited = {key: getattr(self.inspection, key) for key in Recipe.model_fields} | {"rules": self.rules}
        named = {DEFAULT_ARTICLE: Article(), **self.articles} if self.inspection.detector else self.articles
        return {
            name: article.model_copy(update={k: v for k, v in inherited.items() if k not in article.model_fields_set})
            for name, article in named.items()
        }

    @property
    def first_article(self) -> str:
        return self.inspection.article or next(iter(self.catalogue))

    @property
    def motion_signals(self) -> frozenset[str]:
        """Those that the PLC, if there is one, has a way to give."""
        return self.plc.motion_signals if self.plc else frozenset()

    def roll_settings(self, article_name: str) -> RollSettings:
        """An article that the config lacks gets the line's own grading."""
        article = self.catalogue.get(article_name, Article())
        own = {key: getattr(article.grading, key) for key in article.grading.model_fields_set}
        grading = self.grading.model_copy(update=own)
        line = self.line
        return RollSettings(
            line=line.name, classes=line.classes, hides=article.hides, grading=grading, rollers=self.rollers
        )

    def light(self, camera: str) -> LightSettings | None:
        return next((light for light in self.lights if (light.camera or self.cameras[0].name) == camera), None)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (name := _repeated(camera.name for camera in self.cameras)) is not None:
            raise ValueError(f"cameras: two have the name '{name}'; give each its own")
        if (number := _repeated(article.number for article in self.articles.values() if article.number)) is not None:
            raise ValueError(f"articles: two have the number {number}; give each its own")
        starts = (f"{shift.start:%H:%M} on {day}" for shift in self.shifts for day in dict.fromkeys(shift.days))
        if (start := _repeated(starts)) is not None:
            raise ValueError(f"shifts: two start at {start}; give each its own start or its own days")
        if self.inspection.article not in (None, *self.catalogue):
            known = ", ".join(self.catalogue) or "none yet"
            raise ValueError(f"inspection.article: there is no article '{self.inspection.article}'; there are: {known}")
        return self

    @model_validator(mode="after")
    def _lights_fit(self) -> Self:
        lit = [light.camera or self.cameras[0].name for light in self.lights]
        for name in set(lit) - {camera.name for camera in self.cameras}:
            raise ValueError(f"lights: there is no camera '{name}'")
        if (camera := _repeated(lit)) is not None:
            raise ValueError(f"lights: two serve the camera '{camera}'; give each its own `camera`")
        segments = {segment.name for light in self.lights for segment in light.segments}
        for name, article in self.catalogue.items():
            for segment in article.light.keys() - segments:
                raise ValueError(f"article '{name}', light: no [[lights]] table has a segment '{segment}'")
        return self


def _repeated(values: Iterable[object]) -> object | None:
    return next((value for value, count in Counter(values).items() if count > 1), None)
