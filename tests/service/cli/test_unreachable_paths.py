"""A path that cannot be reached is not reported as missing. A link to itself stops even root."""

import pytest

from flawline.store.database import open_database
from flawline_models.errors import InputError
from flawline_models.images import find_images


@pytest.mark.parametrize(("use", "error"), [(open_database, OSError), (find_images, InputError)])
def test_the_cause_is_named(tmp_path, use, error):
    (folder := tmp_path / "loop").symlink_to(folder)
    with pytest.raises(error, match="symbolic links"):
        use(folder)
