"""Teaching takes cloth of any colour or pattern, and other cloth under its model is noticed."""

import cv2
import numpy as np
import pytest

from flawline_models.images import find_images, read_image, read_images
from flawline_models.inspector import Inspector
from flawline_models.loading import load_detector, teach
from flawline_models.material.learning import learn_material
from tests.models.material.webs import as_pixels, cloth, disc, grid, holding, inside_px, taught, weave
from tests.needs import need_shared


@pytest.mark.parametrize(
    ("colour", "background"),
    [((12, 18, 60), 255), ((10, 10, 10), 255), ((10, 10, 10), None), ((232, 232, 228), 18), ((228, 228, 225), 255)],
    ids=["navy", "black", "black filling the view", "white", "white before a backlight"],
)
def test_cloth_of_any_colour_teaches_and_shows_its_flaws(colour, background):
    def web(seed):
        pixels = (1 + (weave(seed, 768) / 120 - 1) * (0.3 if colour[0] > 200 else 1))[..., None] * colour
        return pixels if background is None else np.where(inside_px(768)[..., None] < 0, background, pixels)

    flawed = web(9)
    flawed[disc(flawed, 500, 400, 15)] = 120
    result = taught("texture", [web(seed) for seed in range(3)])[0].inspect(as_pixels(flawed))
    assert (result.status, result.inspected_share) == ("ok", 1) and result.defects == holding(result, 500, 400) != []


def test_busy_motifs_on_a_smooth_ground_are_no_hides():
    ground = 40 + (weave(1, 2048) - 120) / 8
    motifs = sum(disc(ground, x, y, 80) for x, y in ((200, 300), (800, 900), (400, 1600))) > 0
    material = learn_material([as_pixels(np.where(motifs, 50 + 2 * (weave(2, 2048) - 120), ground))])
    assert (material.belt_level, material.has_edges) == (None, False)


def checked(web, phase):
    y, x = grid(len(web))
    gain = cv2.blur(1 + 0.3 * (x % 200 < 80) + 0.3 * ((y + phase) % 200 < 80), (3, 3)) * 0.8
    return np.where(inside_px(len(web)) < 0, web, web * gain)


def test_plain_cloth_under_a_checks_model_is_another_article():
    inspector, _ = taught("texture", [checked(cloth(seed=seed), 30 * seed) for seed in range(3)])
    own, plain = (inspector.inspect(as_pixels(web)) for web in (checked(cloth(lines=1400), 77), cloth(lines=1400)))
    assert (own.status, own.inspected_share, plain.status, plain.defects) == ("ok", 1, "wrong article", [])


def test_a_print_under_a_plain_model_raises_no_flood():
    web = 120 + 3 * (weave(3, 6000, period=7) - 120)
    for y in range(50, 6000, 100):
        web[y : y + 20, 100 + y % 700 :][:, :20] = 10
    result = taught("texture", [weave(seed, 768) for seed in range(3)])[0].inspect(as_pixels(web))
    assert result.status == "wrong article" and 1 <= len(result.defects) <= 10


def test_the_real_deep_red_print_teaches():
    images = read_images(find_images(need_shared("data/print-red") / "train/good"))
    assert learn_material(images).belt_level is None


@pytest.mark.parametrize("name", ["itd-01", "itd-02", "itd-03", "itd-05", "itd-09"])
def test_every_glaring_real_flaw_is_found(name):
    folder = need_shared(f"data/{name}")
    model = teach(read_images(find_images(folder / "train/good")), settings={"steps": 150})
    inspector = Inspector([load_detector(model)])
    found = {file: bool(inspector.inspect(read_image(file)).defects) for file in find_images(folder / "test")}
    assert found == {file: file.parent.name != "good" for file in found}
