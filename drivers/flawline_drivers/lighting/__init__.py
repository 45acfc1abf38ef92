"""The LED rig and its controllers. See docs/lighting.md."""

from flawline_drivers.lighting.rig import LightRig
from flawline_drivers.lighting.settings import LightSettings

__all__ = ["LightRig", "LightSettings"]
