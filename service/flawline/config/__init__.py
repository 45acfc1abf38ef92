"""The line config: its tables, reading it, and the models that it names."""

from flawline.config.reading import load_config
from flawline.config.tables import LineConfig

__all__ = ["LineConfig", "load_config"]
