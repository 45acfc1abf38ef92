from dataclasses import replace

import numpy as np
import pytest

from flawline_models.classifiers.crops import cut_crops
from flawline_models.classifiers.saliency import crop_within, find_crops
from flawline_models.core.classifier import GOOD, UNKNOWN, Classification, cut_crop
from flawline_models.errors import InputError
from flawline_models.examples import Example, read_examples
from flawline_models.images import write_image
from flawline_models.loading import load_classifier
from flawline_models.method import Runtime, method_module, no_progress
from flawline_models.model_file import parse_model
from flawline_models.naming import classify_picture
from flawline_models.training import train
from tests.models.classifiers.samples import DEFECTS, METHODS, examples, model, paint, weave, write_classes

QUICK = ("glcm-svm", "gabor-lle", "dictionary")


def labels(classifier, found):
    return np.array([classify_picture(classifier, example.pixels).label for example in found])


def accuracy(trained, found):
    return np.mean(labels(load_classifier(trained), found) == [example.label for example in found])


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
def test_blank_noisy_and_narrow_pictures_get_a_verdict(method, form):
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


def test_plain_dfdl_is_selectable():
    trained = train(examples(8, 1), "dictionary", settings={"codes": "dfdl", "crop_px": 64})
    assert not np.allclose(trained.data.arrays["atoms_1"], model("dictionary").data.arrays["atoms_1"])
    assert accuracy(trained, examples(3, 7)) >= 0.85


def test_without_masks_the_defect_is_found_among_specks_that_good_pictures_have_too():
    random, found = np.random.default_rng(0), examples(6, 1, shape=(160, 160))
    for example in found:
        for x, y in random.integers(4, 156, (3, 2)):
            example.pixels[y - 2 : y + 2, x - 2 : x + 2] = 255
    crops = cut_crops([replace(example, mask=None) for example in found], 64, no_progress)
    holds = [crop_within(found[cut.picture].mask, cut.place, 64).any() for cut in crops.cuts if cut.label]
    assert np.mean(holds) >= 0.95


def test_with_masks_every_defect_crop_holds_its_defect_and_no_good_crop_does():
    found = examples(5, 1, shape=(160, 160))
    found[-1].mask[:] = 0
    found[-1].mask[-1, -1] = 1
    cuts = [cut for cut in cut_crops(found, 64, no_progress).cuts if found[cut.picture].label != GOOD]
    assert {cut.picture for cut in cuts if cut.label} == set(range(5, 20))
    assert any(cut.label == 0 for cut in cuts)
    assert all(crop_within(found[cut.picture].mask, cut.place, 64).any() == bool(cut.label) for cut in cuts)


def test_a_pictures_crops_hold_no_trace_of_its_size():
    pixels = np.random.default_rng(0).integers(256, size=(70, 200), dtype=np.uint8)
    windows = np.lib.stride_tricks.sliding_window_view(pixels, (64, 64))
    for crop in find_crops(pixels, 64):
        assert any(np.array_equal(crop, windows[y, x]) for y, x in np.argwhere(windows[..., 0, 0] == crop[0, 0]))


@pytest.mark.parametrize("method", ["glcm-svm", "cnn"])
def test_a_small_defect_is_found_in_a_large_picture(method):
    classifier = load_classifier(model(method))
    assert classify_picture(classifier, paint(weave(9), "weft", 470, 900)[0]).label == "weft"
    assert classify_picture(classifier, weave(9)).label == GOOD


def test_a_kind_that_was_left_out_is_unknown_unless_the_limits_are_off():
    strange = examples(6, 7, ["glare"])
    assert np.mean(labels(load_classifier(model("gabor-lle")), strange) == UNKNOWN) > 0.8
    unlimited = train(examples(8, 1), "gabor-lle", settings={"unknown_share": 0, "crop_px": 64})
    assert np.mean(labels(load_classifier(unlimited), strange) == UNKNOWN) < 0.5


@pytest.mark.parametrize(
    ("shares", "expected"),
    [
        ((0, 0.55, 0.45, 0), Classification("hole", 0.55, "warp")),
        ((0.3, 0.1, 0.6, 0), Classification("warp", 0.6)),
        ((0.35, 0.3, 0.3, 0.05), Classification(UNKNOWN, 0.35)),
    ],
)
def test_memberships_give_one_label_two_or_none(monkeypatch, shares, expected):
    module, data = method_module("gabor-lle", "classifier"), model("gabor-lle").data
    unlimited = replace(data, arrays=data.arrays | {"class_shapes": 0 * data.arrays["class_shapes"]})
    monkeypatch.setattr(module, "memberships", lambda *_: np.array([shares]))
    assert module.load_classifier(unlimited, Runtime()).classify(weave(9)[:64, :64]) == expected


def test_the_defect_map_marks_a_defect_across_its_tiles_seams():
    pixels, mask = paint(weave(9)[:150, :200], "weft", 128, 127)
    marks = load_classifier(model("gabor-lle")).defect_map(pixels)
    assert marks.shape == mask.shape
    assert (marks[mask > 0] > 0.5).mean() > 0.6
    assert (marks[:90] > 0.5).mean() < 0.01


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda found: found[5:], "no class 'good'"),
        (lambda found: found[:5], "no class of defects"),
        (lambda found: found[:-1], "'weft' has 4, and a class needs 5"),
        (lambda found: [*found, *(replace(e, label=UNKNOWN) for e in found)], "Rename or remove"),
        (lambda found: [*found, replace(found[0], pixels=found[0].pixels[:31])], "under 32 px"),
        (lambda found: [*found, replace(found[0], pixels=found[0].pixels / 255)], "uint8 or uint16"),
        (lambda found: [*found, replace(found[-1], mask=found[-1].mask.T)], "mask is not 112×96"),
    ],
)
def test_bad_examples_get_a_clear_error(change, message):
    with pytest.raises(InputError, match=message):
        train(change(examples(5, 1)), "glcm-svm")


@pytest.mark.parametrize(
    ("method", "settings", "message"),
    [
        ("texture", {}, "not a classifier method"),
        ("glcm-svm", {"crop_px": 50}, "multiple of 16"),
        ("cnn", {"form": "paper", "crop_px": 96}, "patches of 64 px"),
        ("dictionary", {"atom": 3}, "settings are: form, crop_px"),
    ],
)
def test_bad_settings_get_a_clear_error(method, settings, message):
    with pytest.raises(InputError, match=message):
        train(examples(5, 1), method, settings=settings)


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
