from flawline.alarm.verdicts import VerdictReader
from flawline.ipc.messages import Outcome
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_models.core.detector import Finding
from tests.service.results import strip_result

CAMERA = SimulatedSettings(mm_per_px=1, mm_per_line=1)


def read(final_lines, places):
    result = strip_result(160, [Finding(0, y, 4, 4, score, 0, y) for y, score in places])
    verdict = VerdictReader(CAMERA).read(Outcome("main", "", 0, final_lines), result, 0.0, hides=False)
    return [[(found.y, found.score) for found in kind] for kind in (verdict.final, verdict.provisional)]


def test_a_weak_finding_in_the_newest_lines_waits_for_its_context_but_not_at_a_break():
    places = [(10, 1.1), (90, 1.1), (100, 1.1), (150, 1.1), (155, 1.3)]
    assert read(32, places) == [[(10, 1.1)], [(90, 1.1), (155, 1.3)]]
    assert read(160, places) == [places, []]
