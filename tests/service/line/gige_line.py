"""What can befall a GigE Vision camera under `flawline run`, as mbpoll sees it.

Each function asserts what must come of it, and gives the times for benchmarks/gige.py.
"""

import signal
import time
from collections import Counter

import cv2

from flawline_drivers.plc.base import Fault
from flawline_drivers.plc.signals import SIGNALS
from tests.drivers.plc.helpers import mbpoll
from tests.service.running import RunningLine, wait_until

ADDRESSES = {signal.name: signal.address for signal in SIGNALS}
LOOM_RATE_HZ = 80
MM_PER_LINE = 0.2


def gige_line(folder, width_px, line_rate_hz, *, triggered=True, model=None, workers=1, **keys):
    pace = {"TriggerMode": "On"} if triggered else {"AcquisitionLineRate": line_rate_hz}
    features = [{"Width": width_px, "GevSCPSPacketSize": 8000}, pace]
    camera = {"driver": "genicam", "features": features, "speed_mm_s": line_rate_hz * MM_PER_LINE, **keys}
    return RunningLine(folder, camera, model=model, inspection={"workers": workers})


def read(line, name, table="4", count=1):
    """The signal and those after it. Nothing while the service does not answer."""
    values = mbpoll(line.plc_port, table, ADDRESSES[name], count=count)
    return values if isinstance(values, list) else []


def write(line, name, value, table="4"):
    assert mbpoll(line.plc_port, table, ADDRESSES[name], write=[value]) == []


def is_ok(line):
    return read(line, "inspection_ok") == [1]


def stand_still(line):
    wait_until(lambda: read(line, "fault"))
    write(line, "machine_running", 0)
    wait_until(lambda: is_ok(line))


def lines_by_fate(line):
    return Counter(line.wait_for(lambda _: True).cameras["main"].lines)


def seconds_until(condition):
    start_s = time.monotonic()
    wait_until(condition)
    return time.monotonic() - start_s


def seconds_to_fault(line, fault=Fault.CAMERA):
    seconds = seconds_until(lambda: read(line, "fault") == [fault])
    assert not is_ok(line)
    return seconds


def seconds_to_inspect(line):
    before = lines_by_fate(line)["inspected"]
    return seconds_until(lambda: is_ok(line) and lines_by_fate(line)["inspected"] > before)


def stopped_loom(line):
    """The web stands. Gives the seconds from the PLC saying that it runs to the fault."""
    stand_still(line)
    position = read(line, "position_mm", "4:int")
    time.sleep(2.5)  # longer than any camera may be silent
    assert is_ok(line) and read(line, "position_mm", "4:int") == position
    write(line, "machine_running", 1)
    seconds = seconds_to_fault(line, Fault.NO_LINES)
    write(line, "machine_running", 0)
    wait_until(lambda: is_ok(line))
    return seconds


def with_holes(web, holes):
    web = web.copy()
    for x, y, radius in holes:
        cv2.circle(web, (x, y), radius, 10, -1)
    return web


def hole_on_the_loom(line, rig, hole, *, stop):
    """Gives the seconds from the hole's first line passing the camera to its box standing at the PLC."""
    x, y, radius = hole

    def is_shown():
        box = [tenths / 10 / MM_PER_LINE for tenths in read(line, "newest_across_mm", "4:int", 4)]
        return box[0] - radius <= x <= box[0] + box[2] + radius and abs(box[1] - y) < 32 + radius

    stand_still(line)
    assert not is_shown()
    woven = read(line, "position_mm", "4:int")[0] / 10 / MM_PER_LINE
    write(line, "machine_running", 1)
    rig.weave(LOOM_RATE_HZ, y + radius + (1 if stop else 100) - woven)
    wait_until(is_shown)
    shown_s = time.monotonic()
    end, sent_s = next(frame for frame in rig.frames() if frame[0] > y - radius)
    return shown_s - (sent_s - (end - (y - radius)) / LOOM_RATE_HZ)


def packet_loss(line, rig, line_rate_hz, lines, loss):
    """Ends a line that has had all of this web. Gives the fates of its lines, which add up to those scanned."""
    stand_still(line)
    rig.weave(line_rate_hz, lines, loss)
    if loss:
        seconds_to_fault(line, Fault.LOST_FRAMES)
    rig.frames()
    rig.weave(line_rate_hz, 1)  # a frame that is lost whole shows only in the next one's id
    scanned = rig.frames()[-1][0]
    wait_until(lambda: read(line, "position_mm", "4:int") == [round(scanned * MM_PER_LINE * 10)])
    _, summary = line.stop()
    rows = line.query("SELECT reason, sum(lines) n FROM stretches WHERE lines GROUP BY 1")
    fates = {row["reason"]: row["n"] for row in rows}
    assert sum(fates.values()) == summary["lines"] == scanned
    assert fates["inspected"] == summary["lines_inspected"]
    return fates, summary


def unplugged(line, rig, plug_in, line_rate_hz):
    """Gives the seconds to the fault, the seconds from the camera's return to inspected lines, and that camera."""
    rig.process.kill()
    fault_s = seconds_to_fault(line)
    rig = plug_in()
    rig.weave(line_rate_hz)
    return fault_s, seconds_to_inspect(line), rig


def hung(line, rig, line_rate_hz):
    rig.process.send_signal(signal.SIGSTOP)
    fault_s = seconds_to_fault(line)
    rig.process.send_signal(signal.SIGCONT)
    rig.weave(line_rate_hz)
    return fault_s, seconds_to_inspect(line)


def acquisition_killed(line):
    """The camera goes on streaming to a process that is no more, and refuses another for some seconds."""
    line.children("acq")[0].kill()
    return seconds_to_fault(line), seconds_to_inspect(line)
