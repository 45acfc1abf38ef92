"""Finding, reading and writing picture files."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted, ns

from flawline_models.core.strips import Pixels
from flawline_models.errors import InputError
from flawline_models.method import Progress, no_progress

SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg")
MAX_LESSON_BYTES = 2 << 30
_AS_STORED = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR

cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)


def find_images(path: Path) -> list[Path]:
    """The picture at `path`, or all the pictures under it, with 2.png before 10.png. Hidden files do not count."""
    try:
        path.stat()  # `is_file` would hide the cause, such as missing rights.
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file or folder. Check the path.") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path and its rights.") from error
    if path.is_file():
        return [path]
    found = [
        file
        for file in path.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and not file.is_dir()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise InputError(f"{path}: this folder holds no pictures. Add PNG, TIFF, BMP or JPEG files.")
    return natsorted(found, alg=ns.PATH | ns.IGNORECASE)


def read_image(path: Path) -> Pixels:
    """Grey (lines, columns) or RGB (lines, columns, 3) pixels that span the full range of uint8 or uint16.

    Alpha is dropped, a colour file of grey pixels is grey, and a 16-bit file with no value over 4095 is 12-bit data.
    """
    try:
        whole, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), _AS_STORED, range=(0, 2))
    except OSError as error:
        raise InputError(f"{path}: cannot read this file: {error.strerror}.") from error
    except cv2.error as error:
        raise InputError(f"{path}: this file is empty, or over the limit of 2^30 pixels. Save it again.") from error
    if not whole:
        raise InputError(f"{path}: this is not a whole PNG, TIFF, BMP or JPEG picture. Save it again or remove it.")
    pixels = pages[0]
    if any(page.shape == pixels.shape for page in pages[1:]):  # A smaller second page is a preview.
        raise InputError(f"{path}: this file has several pages. Save each as a file of its own.")
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"{path}: its pixels are {pixels.dtype}. Save it with 8 or 16 bits, unsigned.")
    if pixels.ndim == 3:
        blue, green, red = pixels[..., 0], pixels[..., 1], pixels[..., 2]
        if np.array_equal(blue, green) and np.array_equal(green, red):
            pixels = np.ascontiguousarray(green)
        else:
            cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels)
    if pixels.dtype == np.uint16 and pixels.max() < 4096:
        pixels *= 16
    return pixels  # type: ignore[return-value]


def read_images(files: Sequence[Path], progress: Progress = no_progress) -> list[Pixels]:
    """The pictures to learn from, all in memory."""
    images, size = [], 0
    for file in files:
        images.append(read_image(file))
        size += images[-1].nbytes
        if size > MAX_LESSON_BYTES:
            raise InputError(f"{file}: the pictures up to here hold over 2 GiB of pixels, the limit. Use fewer.")
        progress("Reading", len(images) / len(files))
    return images


def encode_image(pixels: Pixels, suffix: str) -> bytes:
    """The bytes of a picture file of the kind that `suffix` names."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(suffix, stored)[1].tobytes()


def write_image(path: Path, pixels: Pixels) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_image(pixels, path.suffix))


def to_8_bit(pixels: Pixels) -> Pixels:
    return pixels if pixels.dtype == np.uint8 else (pixels >> 8).astype(np.uint8)


def to_grey(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)  # type: ignore[return-value]
