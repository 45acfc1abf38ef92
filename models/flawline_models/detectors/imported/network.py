"""Running a network that draws a map of a tile, whatever layout it takes."""

from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from flawline_models.core.arrays import Floats, to_level
from flawline_models.core.onnx_session import open_session
from flawline_models.core.providers import Provider
from flawline_models.core.strips import Pixels
from flawline_models.errors import InputError
from flawline_models.images import to_grey

MIN_TILE_PX, MAX_TILE_PX = 32, 2048

Levels = Literal["0-1", "0-255", "imagenet"]

_IMAGENET_MEAN = np.array((0.485, 0.456, 0.406), np.float32)
_IMAGENET_DEVIATION = np.array((0.229, 0.224, 0.225), np.float32)


class Interface(BaseModel):
    """What a network takes and gives."""

    model_config = ConfigDict(frozen=True)

    input: str
    output: str
    batch: int = Field(ge=1, le=256)
    height: int = Field(ge=MIN_TILE_PX, le=MAX_TILE_PX)
    width: int = Field(ge=MIN_TILE_PX, le=MAX_TILE_PX)
    channels: Literal[1, 3]
    channels_last: bool
    number_type: Literal["float32", "float16", "float64", "uint8"]
    levels: Levels


class ImportedNetwork:
    def __init__(self, graph: bytes, interface: Interface, provider: Provider) -> None:
        self.interface, self._session = interface, open_session(graph, provider)

    def raw_maps(self, tiles: list[Pixels]) -> Floats:
        """The maps of at most one batch of tiles, at the network's own resolution. Every run has one shape."""
        batch = np.stack([self._prepared(tile) for tile in tiles])[np.arange(self.interface.batch) % len(tiles)]
        (maps,) = self._session.run([self.interface.output], {self.interface.input: batch})
        sides = [side for side in maps.shape[1:] if side > 1]
        if len(sides) != 2 or len(maps) != len(batch):
            raise InputError(
                f"its output '{self.interface.output}' has the shape {list(maps.shape)}, which is not one map for "
                "each picture. Export it with a map of one channel, or choose another with --set output=NAME."
            )
        if not np.isfinite(maps).all():
            raise InputError("its map holds values that are not numbers. Check its training and --set levels.")
        return np.asarray(maps.reshape(len(maps), *sides)[: len(tiles)], np.float32)

    def maps(self, tiles: list[Pixels]) -> list[Floats]:
        """A value for each pixel of each tile."""
        size, batch = (self.interface.width, self.interface.height), self.interface.batch
        return [
            cv2.resize(small, size)
            for first in range(0, len(tiles), batch)
            for small in self.raw_maps(tiles[first : first + batch])
        ]

    def _prepared(self, tile: Pixels) -> Floats:
        wanted = self.interface
        planes = np.atleast_3d(to_grey(tile) if wanted.channels == 1 else tile)
        values = np.broadcast_to(planes, (*planes.shape[:2], wanted.channels)) * np.float32(to_level(tile))
        if wanted.levels != "0-255":
            values /= 255
        if wanted.levels == "imagenet":
            values = (values - _IMAGENET_MEAN[: wanted.channels]) / _IMAGENET_DEVIATION[: wanted.channels]
        values = values.round() if wanted.number_type == "uint8" else values
        return np.ascontiguousarray(values if wanted.channels_last else values.transpose(2, 0, 1), wanted.number_type)
