from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flawline.alarm.coverage import CoverageRecorder
from flawline.alarm.pending import PendingRecords
from flawline.alarm.rolls import RollRecorder
from flawline.ipc.messages import NewRoll
from flawline.reasons import Reason
from flawline.store.records import Roll, State, Stretch, Totals
from flawline_drivers.camera.settings import SimulatedSettings

CAMERAS = [SimulatedSettings(name="a", mm_per_line=0.2), SimulatedSettings(name="b", mm_per_line=0.3)]
ACTIONS = st.tuples(
    st.sampled_from(["capture", "capture", "inspected", "inspected", "overload", "new roll", "restart"]),
    st.sampled_from("ab"),
    st.integers(1, 900),
)


@given(st.lists(ACTIONS, max_size=40))
def test_each_cameras_stretches_tile_the_web_and_stay_within_their_rolls(actions):
    pending = PendingRecords({})
    recorder = RollRecorder(State(), pending, len(CAMERAS))
    coverage = CoverageRecorder(State(), Totals(), CAMERAS, recorder, pending)
    recorder.begin(NewRoll(), "", 0.0, 0.0)
    for action, camera, lines in actions:
        cursor = coverage.cursors[camera]
        cursor.started = True
        if action == "capture":
            cursor.captured += lines
        elif action == "new roll":
            recorder.begin(NewRoll(), "", coverage.front_mm, 0.0)
        elif action == "restart":
            coverage.interrupt(camera, Reason.SERVICE_DOWN)
            coverage.begin_session(camera, "next")
            coverage.start(camera, source_waits=False)
        else:
            coverage.record(camera, min(lines, cursor.captured - cursor.recorded), Reason(action))
    for camera in "ab":
        coverage.interrupt(camera, Reason.SERVICE_DOWN)
    recorder.end(coverage.front_mm, 1.0)

    records = pending.take()
    rolls = {record.id: record for record in records if isinstance(record, Roll)}
    reached, counts = defaultdict(float), defaultdict(int)
    for stretch in sorted((record for record in records if isinstance(record, Stretch)), key=lambda found: found.id):
        roll = rolls[stretch.roll_id]
        assert roll.start_mm + stretch.along_mm == pytest.approx(reached[stretch.camera], abs=1e-3)
        assert stretch.along_mm + stretch.length_mm <= roll.length_mm + 0.3
        reached[stretch.camera] += stretch.length_mm
        counts[stretch.camera] += stretch.lines
    assert all(counts[camera] == coverage.recorded_lines(camera) for camera in "ab")
    assert sum(roll.length_mm for roll in rolls.values()) == pytest.approx(max(reached.values(), default=0), abs=1e-3)
