from dataclasses import replace

import numpy as np

from flawline_models.classifiers.crops import cut_crops
from flawline_models.classifiers.saliency import crop_within
from flawline_models.core.classifier import GOOD
from flawline_models.method import no_progress
from tests.models.classifiers.samples import (
    examples,
)


def test_without_masks_the_defect_is_found_among_specks_that_good_pictures_have_too():
    random, found = np.random.default_rng(0), examples(6, 1, shape=(160, 160))
    for example in found:
        for x, y in random.integers(4, 156, (3, 2)):
            example.pixels[y - 2 : y + 2, x - 2 : x + 2] = 255
    crops = cut_crops([replace(example, mask=None) for example in found], 64, no_progress)
    holds = [
        crop_within(found[location.picture].mask, location.place, 64).any()
        for location in crops.locations
        if location.label
    ]
    assert np.mean(holds) >= 0.95


def test_with_masks_every_defect_crop_holds_its_defect_and_no_good_crop_does():
    found = examples(5, 1, shape=(160, 160))
    found[-1].mask[:] = 0
    found[-1].mask[-1, -1] = 1
    locations = [
        location for location in cut_crops(found, 64, no_progress).locations if found[location.picture].label != GOOD
    ]
    assert {location.picture for location in locations if location.label} == set(range(5, 20))
    assert any(location.label == 0 for location in locations)
    assert all(
        crop_within(found[location.picture].mask, location.place, 64).any() == bool(location.label)
        for location in locations
    )
