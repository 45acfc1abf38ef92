from flawline.alarm.reading import read_verdict
from flawline.ipc.messages import Outcome, StripResult
from flawline_drivers.camera.settings import SimulatedSettings
from flawline_models.core.detector import Finding

CAMERA = SimulatedSettings(mm_per_px=1, mm_per_line=1)


def read(final_lines, places):
    verdict = StripResult(
        "job", findings=[Finding(0, y, 4, 4, score, 0, y) for y, score in places], band_status=bytes(5)
    )
    reading = read_verdict(Outcome("main", "", 0, final_lines), verdict, CAMERA, 0.0, hides=False)
    return [[(found.y, found.score) for found in kind] for kind in (reading.final, reading.provisional)]


def test_a_weak_finding_in_the_newest_lines_waits_for_its_context_but_not_at_a_break():
    places = [(10, 1.1), (90, 1.1), (100, 1.1), (150, 1.1), (155, 1.3)]
    assert read(32, places) == [[(10, 1.1)], [(90, 1.1), (155, 1.3)]]
    assert read(160, places) == [places, []]
