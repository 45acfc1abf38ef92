import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from flawline_models.core.classifier import cut_crop
from flawline_models.core.strips import BAND_LINES, StripCutter


@given(
    frames=st.lists(st.tuples(st.integers(1, 700), st.booleans()), min_size=1, max_size=12),
    context=st.integers(0, 256),
    bands=st.integers(1, 20),
)
def test_every_line_is_final_once_and_has_all_the_context_that_the_web_holds(frames, context, bands):
    total = sum(lines for lines, _ in frames)
    web = np.arange(total, dtype=np.uint16)[:, None]
    cutter, cuts, fed = StripCutter(context, bands * BAND_LINES), [], 0
    for lines, hurry in frames:
        cuts += [(strip, strip.lines) for strip in cutter.add(web[fed : fed + lines])]
        fed += lines
        if hurry and cutter.waiting_lines:
            cuts.append(cutter.cut_provisional())
            assert cuts[-1][0].core[-1, 0] == fed - 1
    cuts += [(strip, strip.lines) for strip in cutter.finish()]

    settled = 0
    for strip, final in cuts:
        assert strip.first_line == settled and settled % BAND_LINES == 0
        top = max(0, settled - context)
        assert np.array_equal(strip.pixels, web[top : top + len(strip.pixels)])
        assert strip.above == settled - top
        settled += final
        assert not final or top + len(strip.pixels) >= min(total, settled + context)
    assert settled == total


def test_context_does_not_reach_across_a_break():
    cutter = StripCutter(64)
    cutter.add(np.zeros((100, 4), np.uint8))
    cutter.finish()
    cutter.add(np.ones((100, 4), np.uint8))
    (strip,) = cutter.finish()
    assert (strip.first_line, strip.above, strip.pixels.min()) == (0, 0, 1)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 64), st.data())
def test_a_crop_is_the_mirrored_picture_around_its_place(height, width, side, data):
    pixels = np.arange(height * width, dtype=np.uint16).reshape(height, width)
    x, y = data.draw(st.integers(0, width - 1)), data.draw(st.integers(0, height - 1))
    padded = np.pad(pixels, side, "symmetric")
    top, left = y + side - side // 2, x + side - side // 2
    assert np.array_equal(cut_crop(pixels, x, y, side), padded[top : top + side, left : left + side])
