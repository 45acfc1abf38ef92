"""The processors on which a network can run. This imports no ONNX Runtime, so a config is quick to read."""

from typing import Literal

Provider = Literal["cpu", "cuda", "tensorrt"]
