"""From a camera's bytes to pixels. Names and layouts are those of the GenICam Pixel Format Naming Convention."""

import re
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from flawline_drivers.camera.base import Pixels
from flawline_drivers.errors import SetupError

Bytes = NDArray[np.uint8]

_ONE_CHANNEL = re.compile(r"(Mono|Bayer(?:RG|GR|GB|BG))(?:(8|14|16)|(10|12)(p|Packed)?)")
_COLOUR = re.compile(r"(RGB|BGR|RGBa|BGRa)(8|10|12|16)(?:Packed)?")
_TO_RGB = {"BGR": cv2.COLOR_BGR2RGB, "RGBa": cv2.COLOR_RGBA2RGB, "BGRa": cv2.COLOR_BGRA2RGB}
_MOSAICS = {
    "BayerRG": cv2.COLOR_BayerRGGB2RGB,
    "BayerGR": cv2.COLOR_BayerGRBG2RGB,
    "BayerGB": cv2.COLOR_BayerGBRG2RGB,
    "BayerBG": cv2.COLOR_BayerBGGR2RGB,
}


@dataclass(frozen=True, slots=True)
class PixelFormat:
    layout: str
    channels: int
    bits: int
    packing: str | None = None
    """"p" is a stream of bits, lowest first. "Packed" is GigE Vision's two pixels in three bytes."""

    @property
    def stored_bits(self) -> int:
        """The bits that one pixel takes up in a buffer."""
        if self.packing:
            return self.bits if self.packing == "p" else 12
        return self.channels * (8 if self.bits == 8 else 16)


@cache
def pixel_format(name: str) -> PixelFormat:
    if match := _ONE_CHANNEL.fullmatch(name):
        return PixelFormat(match[1], 1, int(match[2] or match[3]), match[4])
    if match := _COLOUR.fullmatch(name):
        return PixelFormat(match[1], len(match[1]), int(match[2]))
    raise SetupError(
        "features", f"the pixel format {name} is not supported. Set PixelFormat to a Mono, RGB, BGR or Bayer format."
    )


class PixelDecoder:
    """Decodes one stream's frames in order, always into new memory."""

    def __init__(self) -> None:
        self._mosaic_tail: Pixels | None = None

    def decode(self, data: Bytes, fmt: PixelFormat, width: int, lines: int, padding: int = 0) -> Pixels:
        """`data` must hold all the lines, each followed by `padding` bytes."""
        if padding:
            line_bytes = -(-width * fmt.stored_bits // 8)
            rows = np.ndarray((lines, line_bytes), np.uint8, data, strides=(line_bytes + padding, 1))
        else:
            rows = data[None, : -(-lines * width * fmt.stored_bits // 8)]
        values = _unpack(rows, fmt)[:, : lines * width * fmt.channels // len(rows)]
        pixels = np.ascontiguousarray(values.reshape((lines, width, fmt.channels)[: 2 if fmt.channels == 1 else 3]))
        if fmt.layout in _MOSAICS:
            return self._demosaic(pixels, _MOSAICS[fmt.layout])
        if fmt.layout in _TO_RGB:
            return cv2.cvtColor(pixels, _TO_RGB[fmt.layout])  # type: ignore[return-value]
        return pixels

    def mark_break(self) -> None:
        self._mosaic_tail = None

    def _demosaic(self, mosaic: Pixels, code: int) -> Pixels:
        """Colour needs the lines on both sides. So that frames join with no seam, the picture lags by one line."""
        tail = self._mosaic_tail
        if tail is None or tail.shape[1] != mosaic.shape[1] or tail.dtype != mosaic.dtype:
            tail = mosaic.take([0, 1], axis=0, mode="clip")
        self._mosaic_tail = None if len(mosaic) % 2 else mosaic[-2:]
        return cv2.cvtColor(np.concatenate([tail, mosaic]), code)[1:-1]  # type: ignore[return-value]


def _unpack(rows: Bytes, fmt: PixelFormat) -> Pixels:
    """Each row's samples, stretched to the full range by repeating their top bits below."""
    if fmt.bits == 8:
        return rows.copy()
    spare = 16 - fmt.bits
    values = _top_aligned(rows, fmt) if fmt.packing else np.ascontiguousarray(rows).view("<u2") << spare
    if spare:
        values |= values >> fmt.bits
    return values


def _top_aligned(rows: Bytes, fmt: PixelFormat) -> NDArray[np.uint16]:
    samples, size = (4, 5) if fmt.stored_bits == 10 else (2, 3)
    if short := -rows.shape[1] % size:
        rows = np.pad(rows, ((0, 0), (0, short)))
    rows = np.ascontiguousarray(rows)
    groups = rows.size // size
    values = np.empty((groups, samples), np.uint16)
    spare = 16 - fmt.bits
    top = 0xFFFF >> spare << spare

    def words(at: int, order: str) -> NDArray[np.uint16]:
        return np.ndarray(groups, f"{order}u2", rows, at, (size,)).astype(np.uint16)

    if fmt.packing == "p":
        for sample in range(samples):
            at, bit = divmod(sample * fmt.bits, 8)
            values[:, sample] = (words(at, "<") << (spare - bit)) & top
    else:
        first, second = words(0, ">"), words(1, "<")
        values[:, 0] = (first & 0xFF00) | ((first << spare) & 0xFF)
        values[:, 1] = (second & 0xFF00) | (((second & 0xF0) << (spare - 4)) & 0xFF)
    return values.reshape(len(rows), -1)
