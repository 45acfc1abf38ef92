"""What every classifier method must do."""

import numpy as np
import pytest

from flawline_models.classifiers.crops import cut_crops
from flawline_models.core.classifier import GOOD, cut_crop
from flawline_models.examples import Example
from flawline_models.loading import load_classifier
from flawline_models.method import no_progress
from flawline_models.model_file import parse_model
from flawline_models.naming import classify_picture
from flawline_models.training import train
from tests.models.classifiers.samples import DEFECTS, METHODS, accuracy, examples, model, paint, weave

QUICK = ("glcm-svm", "gabor-lle", "dictionary")


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_names_new_pictures_and_tells_warp_from_weft(method):
    assert accuracy(parse_model(model(method).to_bytes(), "saved"), examples(5, 7)) >= 0.85


@pytest.mark.parametrize("method", METHODS)
def test_the_papers_form_names_crops_far_better_than_chance(method):
    classifier, crops = load_classifier(model(method, "paper")), cut_crops(examples(5, 7), 64, no_progress)
    right = [classifier.classify(crops[at]).label == crops.classes[label] for at, label in enumerate(crops.labels)]
    assert model(method, "paper").manifest.values["form"] == "paper"
    assert np.mean([np.mean(np.compress(crops.labels == label, right)) for label in range(4)]) >= 0.55


@pytest.mark.parametrize("method", METHODS)
def test_bit_depth_grey_saved_as_colour_and_dimmer_light_change_nothing(method):
    classifier = load_classifier(model(method))
    for kind in DEFECTS:
        crop = cut_crop(paint(weave(9), kind, 200, 200)[0], 200, 200, 64)
        variants = crop, crop.astype(np.uint16) * 257, np.dstack([crop] * 3), (crop * 0.8).astype(np.uint8)
        assert [classifier.classify(variant).label for variant in variants] == [kind] * 4


@pytest.mark.parametrize("form", ["default", "paper"])
@pytest.mark.parametrize("method", METHODS)
def test_blank_noisy_and_narrow_pictures_are_classified(method, form):
    classifier, noise = load_classifier(model(method, form)), np.random.default_rng(0).integers(256, size=(33, 150, 3))
    for pixels in (np.zeros((32, 32), np.uint8), np.full((70, 64), 65535, np.uint16), noise.astype(np.uint8)):
        assert 0 <= classify_picture(classifier, pixels).confidence <= 1


@pytest.mark.parametrize("method", QUICK)
def test_five_small_patches_a_class_are_enough_and_colour_counts(method):
    kinds = ("good", "hole", "dye")
    trained = train(examples(5, 1, kinds, (48, 48), colour=True), method)
    assert trained.manifest.values["crop_px"] == 48
    assert accuracy(trained, examples(5, 7, kinds, (48, 48), colour=True)) >= 0.85


@pytest.mark.parametrize("method", QUICK)
def test_pictures_that_are_all_alike_still_train(method):
    blank = [Example(np.full((32, 32), 90, np.uint8), label) for label in ("good", "hole") for _ in range(5)]
    assert 0 <= load_classifier(train(blank, method)).classify(blank[0].pixels).confidence <= 1


@pytest.mark.parametrize("method", ["glcm-svm", "cnn"])
def test_a_small_defect_is_found_in_a_large_picture(method):
    classifier = load_classifier(model(method))
    assert classify_picture(classifier, paint(weave(9), "weft", 470, 900)[0]).label == "weft"
    assert classify_picture(classifier, weave(9)).label == GOOD
