"""The LED rig and its controllers. See docs/lighting.md."""

from flawline_drivers.lighting.rig import Rig
from flawline_drivers.lighting.settings import LightSettings

__all__ = ["LightSettings", "Rig"]
