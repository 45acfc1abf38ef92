"""Keeps a light's segments at their levels, through power cycles of the controller and the ageing of the LEDs."""

import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from flawline_drivers.camera.base import Lamp, Pixels
from flawline_drivers.errors import DeviceError
from flawline_drivers.lighting.ageing import AgeingCompensator, AgeingState
from flawline_drivers.lighting.controllers import controller_for
from flawline_drivers.lighting.settings import LightSettings

log = logging.getLogger(__name__)

READ_BACK_TOLERANCE = 0.005
SAVE_S = 600.0


class LightRig:
    """Safe to use from several threads. The controller is first spoken to by `set_levels` or `maintain`."""

    def __init__(self, settings: LightSettings, state_file: Path | None = None) -> None:
        """`state_file` carries the ageing correction across restarts."""
        self.settings = settings
        self._state_file = state_file
        self._controller = controller_for(settings)
        self._ageing = AgeingCompensator(_load_state(state_file), settings.min_gain, settings.max_gain)
        self._lock = threading.Lock()
        self._levels = settings.levels_for({})
        self._written: dict[int, int] = {}
        self._pixels: Pixels | None = None
        self._saved_s = float("-inf")
        self._unsaved = self._fading_logged = False

    @property
    def gain(self) -> float:
        """The factor on the levels that makes up for ageing. It stops where the brightest segment reaches 100 %."""
        return min(self._ageing.state.gain, 100 / max(*self._levels.values(), 1))

    def lamps(self) -> list[Lamp]:
        wanted = self._target_steps()
        return [
            Lamp(segment.angle_deg + self.settings.tilt_deg, wanted[segment.channel] / self._controller.steps)
            for segment in self.settings.segments
            if wanted[segment.channel]
        ]

    def set_levels(self, levels: Mapping[str, float]) -> None:
        """Overrides the light's own levels, in percent by segment. Raises SetupError for an unknown segment.

        Waits for the controller. If that fails, `maintain` reports it and sets the levels once it can.
        """
        resolved = self.settings.levels_for(levels)
        with self._lock:
            if resolved != self._levels:
                self._levels, self._pixels = resolved, None
                self._ageing.discard_samples()
            with suppress(DeviceError):
                self._apply()

    def observe(self, pixels: Pixels) -> None:
        """Offer the newest frame to `maintain`."""
        self._pixels = pixels

    def maintain(self, now_s: float) -> None:
        """Call about once a second. Raises DeviceError while the levels cannot be confirmed."""
        with self._lock:
            pixels, self._pixels = self._pixels, None
            if pixels is not None and pixels.size and any(self._written.values()):
                self._hold_brightness(pixels, now_s)
            self._apply()

    def close(self) -> None:
        """The light stays on, so that a restart finds the LEDs warm."""
        with self._lock:
            self._save_state()
            self._controller.close()

    def _target_steps(self) -> dict[int, int]:
        levels, scale = self._levels, self.gain * self._controller.steps
        return {segment.channel: round(levels[segment.name] * scale / 100) for segment in self.settings.segments}

    def _apply(self) -> None:
        wanted, written = self._target_steps(), self._written
        self._written = {}
        try:
            for segment in self.settings.segments:
                level = wanted[segment.channel]
                if written.get(segment.channel) == level:
                    if self._reads_back(segment.channel, level):
                        continue
                    log.warning('Light segment "%s" had lost its level; setting it again.', segment.name)
                self._controller.write(segment.channel, level)
                if not self._reads_back(segment.channel, level):
                    raise DeviceError(
                        f'Light segment "{segment.name}" does not take the level {self._levels[segment.name]:g} %. '
                        f"Check that channel {segment.channel} is not limited, or set from the controller's panel."
                    )
            self._controller.maintain(wanted)
        except DeviceError:
            self._ageing.discard_samples()
            raise
        self._written = wanted

    def _reads_back(self, channel: int, level: int) -> bool:
        found = self._controller.read(channel)
        return found is not None and abs(found - level) <= READ_BACK_TOLERANCE * self._controller.steps

    def _hold_brightness(self, pixels: Pixels, now_s: float) -> None:
        # Not the gain: a controller's coarse steps would look like ageing.
        drive = sum(self._written.values()) / self._controller.steps / (sum(self._levels.values()) / 100)
        if not self._ageing.add_picture(pixels, self._levels, drive, now_s):
            return
        self._unsaved = True
        if now_s - self._saved_s >= SAVE_S:
            self._saved_s = now_s
            self._save_state()
        output = self._ageing.state.output
        if not self._fading_logged and output * self.settings.max_gain < 0.95:
            self._fading_logged = True
            log.warning(
                "The light has faded to %.0f %%, beyond what max_gain makes up. Clean or replace it.", output * 100
            )

    def _save_state(self) -> None:
        if self._state_file and self._unsaved:
            draft = self._state_file.with_suffix(".new")
            try:
                draft.write_text(self._ageing.state.model_dump_json(by_alias=True), encoding="utf-8")
                draft.replace(self._state_file)
                self._unsaved = False
            except OSError as error:
                log.warning("Cannot save the light's ageing to %s: %s.", self._state_file, error.strerror)


def _load_state(state_file: Path | None) -> AgeingState:
    if state_file and state_file.exists():
        try:
            return AgeingState.model_validate_json(state_file.read_bytes())
        except OSError, ValidationError:
            log.warning("%s cannot be read, so the light's ageing is measured afresh.", state_file)
    return AgeingState()
