"""The texture detector's kernels, each against a plain version."""

import cv2
import numpy as np
import pytest
from scipy import ndimage

from flawline_models.detectors.texture.kernels import correlate, halve, pair_peaks, square_means
from flawline_models.detectors.texture.lines import strongest_lines
from flawline_models.detectors.texture.local_baseline import local_baseline
from flawline_models.detectors.texture.planes import MARGIN
from flawline_models.detectors.texture.specks import speck_responses
from flawline_models.material.blocks import measure_blocks


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def half_turned(weights):
    return weights + weights[..., ::-1, ::-1]


def strongest(groups):
    return np.take_along_axis(groups, np.abs(groups).argmax(-1)[..., None], -1)[..., 0]


def grouped(plane, side):
    return plane.reshape(len(plane) // side, side, -1, side).swapaxes(1, 2).reshape(len(plane) // side, -1, side**2)


@pytest.mark.parametrize(("shape", "size"), [((30, 300), (7, 7)), ((6, 4), (9, 13)), ((9, 3000), (5, 5))])
def test_correlate_is_a_zero_padded_correlation(shape, size):
    plane, bank = noise(*shape), half_turned(noise(2, *size))
    expected = [ndimage.correlate(plane, weights, mode="constant")[1:-2] for weights in bank]
    np.testing.assert_allclose(correlate(plane, bank, 1, shape[0] - 2), expected, atol=1e-4)


def test_halving_and_pooling():
    plane, taps = noise(24, 40), np.float32([1, 3, 3, 1]) / 8
    expected = cv2.sepFilter2D(plane, -1, taps, taps, anchor=(1, 1), borderType=cv2.BORDER_CONSTANT)[::2, ::2]
    np.testing.assert_allclose(halve(np.pad(plane, 4, constant_values=9), 4), expected, atol=1e-6)
    np.testing.assert_array_equal(pair_peaks(plane, 2, 2), strongest(grouped(plane, 2)))
    np.testing.assert_allclose(square_means(plane), np.abs(grouped(plane, 4)).mean(-1), atol=1e-6)


def test_speck_responses_are_each_cell_s_peak_and_size():
    detail, weights = np.pad(noise(32, 48), MARGIN), half_turned(noise(5, 5, seed=1))
    fine = ndimage.correlate(detail, weights, mode="constant")
    smooth = ndimage.correlate(fine, np.outer([1, 2, 1], [1, 2, 1]) / 16)
    cells = [grouped(plane[MARGIN:-MARGIN, MARGIN:-MARGIN], 4)[1:7] for plane in (fine, smooth)]
    expected = [*map(strongest, cells), *(np.abs(each).mean(-1) for each in cells)]
    np.testing.assert_allclose(speck_responses(detail, weights, 1, 7), expected, atol=1e-4)


@pytest.mark.parametrize(("rows", "segments", "slopes"), [(4, 5, (-1.2, -0.3, 0.0, 0.8)), (8, 15, (-0.11, 0.0, 0.05))])
def test_lines_are_sums_limited_by_their_middle(rows, segments, slopes):
    plane, gains, reach = noise(9 * rows, 30), np.linspace(1, 2, len(slopes), dtype=np.float32), segments // 2
    padded, near, sums = np.pad(plane, 200), segments // 7, []
    for slope, gain in zip(slopes, gains, strict=True):
        lean, parts = np.floor(slope * rows + 0.5), np.zeros((segments, 9, 30))
        for apart, row in np.ndindex(segments, rows):
            away = apart - reach
            x = np.sign(away) * np.floor(slope * rows * abs(away) + 0.5) + np.floor(
                lean * (row - (rows - 1) / 2) / rows + 0.5
            )
            parts[apart] += padded[200 + away * rows + row :: rows, 200 + int(x) :][:9, :30]
        limit = (
            parts[reach - near : reach + near + 1].mean(0) * segments / 0.4 if not near else parts[5:10].sum(0) * 7.5
        )
        sums.append(parts.sum(0).clip(np.minimum(limit, 0), np.maximum(limit, 0)) * gain)
    found = strongest_lines(plane, rows, segments, np.array(slopes), gains)
    np.testing.assert_allclose(found, strongest(np.stack(sums, -1)), atol=1e-4)


@pytest.mark.parametrize("kind", [np.uint8, np.uint16])
def test_blocks_hold_levels_and_contrasts(kind):
    levels = np.random.default_rng(0).integers(0, 256, (64, 64))
    blocks = measure_blocks((levels * (1 if kind is np.uint8 else 257)).astype(kind))
    first, bins = levels[:32], grouped(levels[:32], 4).mean(-1)
    steps = (
        first[1::4, :16] - first[1::4, 3:19],
        (first[::4] - first[3::4])[:, :16],
        np.diff(bins[:, :5]),
        np.diff(bins[:, :4].T),
    )
    level = first[:, :16].mean() + 0.5
    assert blocks.level[0, 0] == pytest.approx(level, 1e-5)
    np.testing.assert_allclose(
        blocks.contrasts[:, 0, 0], [(np.abs(each).mean() + 0.02) / level for each in steps], 1e-5
    )


def test_the_baseline_follows_the_light_but_not_a_running_fault_or_the_background():
    plane = np.tile(np.linspace(100, 120, 128, dtype=np.float32), (6, 1))
    faulty, usable = plane.copy(), np.ones(plane.shape, bool)
    faulty[:, 60:66], faulty[:, 112:], usable[:, 112:] = 10, 255, False
    np.testing.assert_allclose(local_baseline(faulty, usable)[::4, :224:2], plane[:, :112], rtol=0.015)
