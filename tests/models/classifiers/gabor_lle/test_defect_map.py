from flawline_models.loading import load_classifier
from tests.models.classifiers.samples import model, paint, weave


def test_the_defect_map_marks_a_defect_across_its_tiles_seams():
    pixels, mask = paint(weave(9)[:150, :200], "weft", 128, 127)
    marks = load_classifier(model("gabor-lle")).defect_map(pixels)
    assert marks.shape == mask.shape
    assert (marks[mask > 0] > 0.5).mean() > 0.6
    assert (marks[:90] > 0.5).mean() < 0.01
