"""A folder in MVTec AD's layout: train/CLASS, test/CLASS and ground_truth/CLASS/NAME_mask.png."""

from dataclasses import dataclass
from pathlib import Path

from flawline_models.core.arrays import Flags
from flawline_models.core.classifier import GOOD
from flawline_models.core.strips import Pixels
from flawline_models.errors import InputError
from flawline_models.examples import match_masks, read_mask
from flawline_models.images import find_images, read_image

_LAYOUT = "A set holds train/good, test/good and a folder test/CLASS for each class of defect."


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    """The path within its split."""
    label: str
    file: Path
    mask_file: Path | None

    def read(self) -> tuple[Pixels, Flags | None]:
        pixels = read_image(self.file)
        mask = read_mask(self.mask_file) if self.mask_file else None
        if mask is not None and mask.shape != pixels.shape[:2]:
            raise InputError(f"{self.mask_file}: this mask has not the size of its picture. Save it again.")
        return pixels, mask


def read_split(root: Path, split: str) -> list[Case]:
    """The pictures of "train" or "test", each with its mask if it has one. Nothing is decoded yet."""
    if not (folder := root / split).is_dir():
        raise InputError(f"{folder}: there is no such folder. {_LAYOUT}")
    names = [file.relative_to(folder) for file in find_images(folder)]
    if loose := [name for name in names if len(name.parts) == 1]:
        raise InputError(f"{folder / loose[0]}: this picture is in no class's folder. {_LAYOUT}")
    labels = [GOOD if name.parts[0].lower() == GOOD else name.parts[0] for name in names]
    defects = [name for name, label in zip(names, labels, strict=True) if label != GOOD]
    masks = {}
    if defects and (truth := root / "ground_truth").is_dir():
        try:
            masks = match_masks(defects, truth)
        except InputError:
            if split == "test":  # Many sets have masks for the test split alone.
                raise
    return [
        Case(name.as_posix(), label, folder / name, masks.get(name)) for name, label in zip(names, labels, strict=True)
    ]
