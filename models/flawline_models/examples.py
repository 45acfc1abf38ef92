"""Labelled pictures to train on, from class folders or from arrays."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawline_models.core.classifier import GOOD, UNKNOWN
from flawline_models.core.strips import Pixels
from flawline_models.errors import InputError
from flawline_models.images import find_images, read_image, read_images
from flawline_models.method import Progress, no_progress

MIN_PICTURES = 5
MAX_CLASSES = 32
MIN_SIDE_PX = 32


@dataclass(frozen=True, slots=True)
class Example:
    pixels: Pixels
    label: str
    mask: NDArray[Any] | None = None
    """Not zero where the defect lies."""
    name: str = "a picture"
    """What messages call it."""

    @property
    def marked(self) -> bool:
        """Whether a mask shows where its defect lies."""
        return self.label != GOOD and self.mask is not None and bool(self.mask.any())


def read_examples(class_dirs: Path, masks: Path | None = None, progress: Progress = no_progress) -> list[Example]:
    """The pictures in CLASS_DIRS/CLASS, each with its mask if MASKS/CLASS holds NAME_mask or NAME."""
    if not class_dirs.is_dir():
        raise InputError(f"{class_dirs}: there is no such folder. Give a folder that holds a folder for each class.")
    folders = [
        folder
        for folder in sorted(class_dirs.iterdir())
        if folder.is_dir() and not folder.name.startswith((".", "__MACOSX")) and not (masks and _same(folder, masks))
    ]
    files = [file for folder in folders for file in find_images(folder) if not file.stem.endswith("_mask")]
    names = [file.relative_to(class_dirs) for file in files]
    labels = [GOOD if name.parts[0].lower() == GOOD else name.parts[0] for name in names]
    try:
        class_names(labels)
    except InputError as error:
        raise InputError(f"{class_dirs}: {error}") from error
    mask_files = match_masks(names, masks) if masks else {}
    # Where masks lie beside their pictures, a picture that has none would match itself.
    mask_files = {name: file for name, file in mask_files.items() if not file.samefile(class_dirs / name)}
    return [
        Example(pixels, label, read_mask(mask_files[name]) if name in mask_files else None, str(file))
        for pixels, label, name, file in zip(read_images(files, progress), labels, names, files, strict=True)
    ]


def class_names(labels: Sequence[str]) -> list[str]:
    """The classes, with GOOD first, provided that they can be trained on."""
    counts = Counter(labels)
    if GOOD not in counts:
        raise InputError(f"There is no class '{GOOD}'. Add a folder of that name, with pictures of good material.")
    if UNKNOWN in counts:
        raise InputError(f"'{UNKNOWN}' is a classifier's word for none of its classes. Rename or remove that folder.")
    if len(counts) == 1:
        raise InputError("There is no class of defects. Add a folder for each, or use `flawline teach`.")
    if len(counts) > MAX_CLASSES:
        raise InputError(f"There are {len(counts)} classes, and the limit is {MAX_CLASSES}. Merge some.")
    if few := [f"'{label}' has {count}" for label, count in counts.items() if count < MIN_PICTURES]:
        raise InputError(
            f"Too few pictures: {', '.join(few)}, and a class needs {MIN_PICTURES}. Add pictures, or remove the class."
        )
    return [GOOD, *sorted(counts.keys() - {GOOD})]


def check_pixels(pixels: Pixels, name: str = "a picture") -> None:
    if pixels.dtype not in (np.uint8, np.uint16) or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)):
        raise InputError(f"{name}: its pixels are {pixels.dtype} {pixels.shape}. Give grey or RGB, as uint8 or uint16.")
    if min(pixels.shape[:2]) < MIN_SIDE_PX:
        raise InputError(f"{name}: a side is under {MIN_SIDE_PX} px. Cut it larger, or remove it.")


def check_example(example: Example) -> None:
    check_pixels(example.pixels, example.name)
    size = example.pixels.shape[:2]
    if example.mask is not None and example.mask.shape != size:
        raise InputError(f"{example.name}: its mask is not {size[1]}×{size[0]} px, as it is. Save the mask again.")


def _same(folder: Path, other: Path) -> bool:
    return folder.resolve() == other.resolve()


def match_masks(names: Sequence[Path], masks: Path) -> dict[Path, Path]:
    stems = {file.relative_to(masks).with_suffix("").as_posix(): file for file in find_images(masks)}
    found = {
        name: stems[stem]
        for name in names
        for ending in ("", "_mask")
        if (stem := name.with_suffix("").as_posix() + ending) in stems
    }
    if not found:
        raise InputError(f"{masks}: no mask here belongs to a picture. Name them CLASS/NAME_mask.png.")
    return found


def read_mask(path: Path) -> NDArray[np.bool_]:
    """Half of the highest value divides defect from good, so that a JPEG's ripples do not count."""
    values = np.atleast_3d(read_image(path)).max(2)
    mask: NDArray[np.bool_] = values > values.max() // 2
    return mask
