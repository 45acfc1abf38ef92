import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

from flawline_models.classifiers.glcm_svm.cooccurrence import FEATURES, LEVELS, cooccurrence_features


@given(
    st.integers(9, 100), st.integers(9, 100), st.sampled_from([(0, 8), (0, 1), (1, 1), (3, 0), (3, -3), (1, -8)]),
    st.sampled_from([1, 2, LEVELS]),
)  # fmt: skip
def test_cooccurrence_features_equal_scikit_images(rows, columns, offset, used):
    levels = np.random.default_rng(rows).integers(used, size=(rows, columns), dtype=np.uint8)
    matrix = graycomatrix(levels, [np.hypot(*offset)], [np.arctan2(*offset)], LEVELS, symmetric=True, normed=True)
    expected = [graycoprops(matrix, name).item() for name in FEATURES[:5]]
    shares, sums = matrix[..., 0, 0], np.add.outer(np.arange(LEVELS), np.arange(LEVELS))
    expected += [(shares * (sums - (shares * sums).sum()) ** power).sum() for power in (3, 4)]
    assert cooccurrence_features(levels, np.array([offset]))[0] == pytest.approx(expected, rel=1e-9, abs=1e-8)


@pytest.mark.parametrize("offset", [(0, 8), (8, 0), (-1, 0), (0, -1), (1, -8)])
def test_an_offset_that_leaves_the_picture_is_refused(offset):
    with pytest.raises(ValueError, match="offset"):
        cooccurrence_features(np.zeros((8, 8), np.uint8), np.array([offset]))
