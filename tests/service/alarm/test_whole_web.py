"""Real verdicts on made-up web, through the alarm: what stops the machine, and when."""

import pytest

from flawline.alarm.tracker import SUSPECT_MM
from flawline.ipc.messages import NewRoll
from flawline.store.records import DISCARDED, Defect, Hide, StoredBlindArea
from flawline.worker.judging import judge
from flawline_models.core.strips import StripCutter
from tests.models.material.test_camera_faults import dark_line
from tests.models.material.webs import as_pixels, cloth, cloth_model, disc, hide, hide_model
from tests.service.alarm.helpers import CONFIG, DrivenLine

MM, STRIP_LINES = 0.2, 128
FINE = CONFIG.replace("= 1\n", f"= {MM}\n") + "[[rules]]\naction = 'stop'"

HIDES = FINE.replace("[inspection]", "[inspection]\nhides = true")


def run(web, inspector, text=FINE, strip_lines=STRIP_LINES, roll_line=None):
    """The line, and how many lines had been judged when it first asked for a stop."""
    driven, cutter, stop_line = DrivenLine(text), StripCutter(inspector.context_lines, strip_lines), None
    for strip in (*cutter.add(as_pixels(web)), *cutter.finish()):
        if strip.first_line == roll_line:
            driven.line.handle_command(NewRoll(), driven.now_s, driven.now_s)
        is_last = strip.first_line + strip.lines == len(web)
        signals = driven.feed(strip.lines, judge("job", strip, inspector, "model"), break_after=is_last)
        stop_line = stop_line or (driven.captured if signals.stop_request else None)
    return driven, stop_line


def defects(driven):
    return [defect for defect in driven.stored(Defect) if defect.state not in DISCARDED]


def test_dirt_on_the_lens_is_withdrawn_and_never_stops_the_machine():
    driven, stop_line = run(dark_line(cloth(lines=2000, wander_px=15), 0), cloth_model()[0])
    assert (stop_line, defects(driven)) == (None, [])
    assert {area.reason for area in driven.stored(StoredBlindArea)} == {"dirty lens"}


def test_a_line_that_the_evidence_cannot_explain_stops_the_machine_after_500_mm():
    driven, stop_line = run(dark_line(cloth(lines=3200), 0), cloth_model()[0])
    assert stop_line * MM == pytest.approx(SUSPECT_MM, abs=2 * STRIP_LINES * MM) and len(defects(driven)) == 1


def test_such_a_line_stops_the_machine_when_it_ends():
    web = cloth(lines=2000)
    web[300:900] = dark_line(web, 0)[300:900]
    assert 900 < run(web, cloth_model()[0])[1] <= 900 + 3 * STRIP_LINES


def test_a_hole_stops_the_machine_at_once():
    web = cloth()
    web[disc(web, 500, 300, 20)] = 255
    assert run(web, cloth_model()[0])[1] == 3 * STRIP_LINES


def test_the_strips_do_not_change_the_defects_of_a_darker_new_roll():
    web = cloth(lines=2048)
    web[1024:, 112:912] *= 0.6
    lines = [run(web, cloth_model()[0], strip_lines=lines, roll_line=1024)[0] for lines in (64, 512)]
    short, tall = ([(each.roll_id, each.along_mm, each.length_mm) for each in defects(line)] for line in lines)
    assert short == tall != []


def test_a_wide_tear_in_a_hide_is_a_hole():
    web = hide()
    web[:700, 450:570] = 18
    driven, _ = run(web, hide_model()[0], HIDES)
    assert [(each.label, each.length_mm > 70) for each in defects(driven)] == [("hole", True)]


@pytest.mark.parametrize("radius_px", [60, 250])
def test_belt_within_a_hide_is_one_hole(radius_px):
    web = hide()
    web[disc(web, 512, 700, radius_px)] = 18
    driven, _ = run(web, hide_model()[0], HIDES)
    (hole,) = defects(driven)
    assert (hole.label, len(driven.stored(Hide))) == ("hole", 1)
    assert (hole.width_mm, hole.length_mm) == pytest.approx((2 * radius_px * MM,) * 2, abs=20)
