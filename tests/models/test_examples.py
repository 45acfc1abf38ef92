import numpy as np
import pytest

from flawline_models.errors import InputError
from flawline_models.examples import read_examples
from flawline_models.images import write_image
from tests.models.classifiers.samples import examples, write_classes


@pytest.mark.parametrize("masks", ["masks", "classes", "classes/masks"])
def test_masks_are_read_wherever_users_keep_them(tmp_path, masks):
    found = examples(5, 1, ("good", "hole"))
    folder = write_classes(tmp_path / "classes", found, tmp_path / masks)
    (folder / "good").rename(folder / "Good")
    write_image(folder / ".thumbnails" / "0.png", found[0].pixels)
    read = read_examples(folder, tmp_path / masks)
    assert [example.label for example in read] == [example.label for example in found]
    assert all(example.mask is None for example in read[:5])
    assert all(np.array_equal(ours.mask, theirs.mask) for ours, theirs in zip(read[5:], found[5:], strict=True))


def test_masks_that_match_no_picture_are_refused(tmp_path):
    found = examples(5, 1, ("good", "hole"))
    write_image(tmp_path / "masks" / "5_mask.png", found[5].mask)
    with pytest.raises(InputError, match="no mask here belongs"):
        read_examples(write_classes(tmp_path / "classes", found), tmp_path / "masks")
