import cv2
import numpy as np
import pytest

from flawline_models.classifiers.gabor import DIRECTIONS, SIGMA_PER_WAVELENGTH, gabor_responses, reach_px
from flawline_models.classifiers.gabor_features import PAPER_WAVELENGTHS_PX
from tests.models.classifiers.samples import normal


@pytest.mark.parametrize(("shape", "step"), [((64, 80), 1), ((33, 47), 2), ((96, 96), 4)])
def test_gabor_responses_equal_opencvs(random, shape, step):
    plane = normal(random, *shape)
    responses = gabor_responses(plane, PAPER_WAVELENGTHS_PX, step)
    for part, scale, turn in np.ndindex(responses.shape[:3]):
        wavelength = PAPER_WAVELENGTHS_PX[scale]
        size, sigma = (2 * reach_px(wavelength) + 1,) * 2, SIGMA_PER_WAVELENGTH * wavelength
        taps = cv2.getGaborKernel(size, sigma, turn * np.pi / DIRECTIONS, wavelength, 1, part * np.pi / 2)
        taps /= cv2.getGaborKernel(size, sigma, 0, 1e12, 1, 0).sum()
        expected = cv2.filter2D(plane, -1, taps, borderType=cv2.BORDER_REFLECT)[step // 2 :: step, step // 2 :: step]
        np.testing.assert_allclose(responses[part, scale, turn], expected, atol=1e-5)
