"""The whole service on a GigE Vision camera that streams real cloth, and is stopped, killed, hung and made lossy.

    python -m benchmarks.gige [MODEL]

Times are as mbpoll sees them. Needs root and ../shared. Without a model of aitex-02, it first teaches a rough one.
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from flawline_drivers.camera.genicam.producers import find_producers, search
from flawline_drivers.camera.settings import GenicamSettings
from flawline_models.core.strips import Pixels
from flawline_models.images import find_images, read_images
from flawline_models.loading import teach
from tests.drivers.camera.genicam.gige_rig import RigCamera, is_isolated, isolated_command
from tests.drivers.camera.helpers import opened
from tests.needs import need_shared
from tests.service.line import gige_line as events
from tests.service.line.gige_line import LOOM_RATE_HZ, gige_line

WIDTH_PX = 4096
HOLES = [(1800 + 300 * index, 100 + 150 * index, 8) for index in range(6)]


def strips(part: str) -> list[Pixels]:
    return list(read_images(find_images(need_shared(f"data/aitex-02/{part}"))))


def loom(folder: Path, model: bytes) -> None:
    strip = strips("test/good")[0]
    web = events.with_holes(np.vstack([strip, strip[::-1]] * 3), HOLES)
    with RigCamera(folder, web) as rig, gige_line(folder, WIDTH_PX, LOOM_RATE_HZ, model=model) as line:
        seconds = [events.hole_on_the_loom(line, rig, hole, stop=bool(n % 2)) for n, hole in enumerate(HOLES)]
        print(f"A 3 mm hole at {LOOM_RATE_HZ} lines/s reaches the PLC (target 1 s), at worst of three:")
        print(f"  while the loom runs on       {max(seconds[::2]):.2f} s")
        print(f"  when it stops just after it  {max(seconds[1::2]):.2f} s")
        print(
            f"A stopped loom is healthy, and a fault {events.stopped_loom(line):.1f} s after the PLC says that it runs."
        )


def faults(folder: Path, model: bytes, *, triggered: bool, line_rate_hz: int = 1000) -> None:
    def show(event: str, fault_s: float, back_s: float) -> None:
        print(f"  {event:<20} fault after {fault_s:.1f} s, inspecting {back_s:.1f} s after its return")

    with ExitStack() as stack:

        def plug_in() -> RigCamera:
            return stack.enter_context(RigCamera(folder, np.vstack(strips("test/good"))))

        print(f"A {'triggered' if triggered else 'free-running'} camera (targets 3 s and 10 s):")
        rig = plug_in()
        line = stack.enter_context(gige_line(folder, WIDTH_PX, line_rate_hz, triggered=triggered, model=model))
        rig.weave(line_rate_hz)
        events.seconds_to_inspect(line)
        show("camera hung", *events.hung(line, rig, line_rate_hz))
        show("camera dead", *events.unplugged(line, rig, plug_in, line_rate_hz)[:2])
        show("acquisition killed", *events.acquisition_killed(line))


def stream(folder: Path, model: bytes, line_rate_hz: int, loss: float) -> None:
    line = gige_line(folder, WIDTH_PX, line_rate_hz, model=model, workers=2)
    with RigCamera(folder, np.vstack(strips("test"))) as rig, line:
        fates, summary = events.packet_loss(line, rig, line_rate_hz, 4 * line_rate_hz, loss)
    print(f"{line_rate_hz} lines/s, {loss:.1%} of packets dropped: the camera scanned {summary['lines']} lines")
    print(f"  {fates}; {summary['defects']} defects, seams included; latency {summary['latency_ms']} ms")


def reading_cost(folder: Path, line_rate_hz: int, seconds: float = 2) -> None:
    """The reading thread's CPU time, beside harvesters' own loop of fetch and copy on the same stream."""

    def share_of_a_core(read: Callable[[], object]) -> float:
        read()
        end_s, start_cpu_s = time.monotonic() + seconds, time.thread_time()
        while time.monotonic() < end_s:
            read()
        return (time.thread_time() - start_cpu_s) / seconds

    def fetch() -> None:
        if buffer := acquirer.try_fetch(timeout=0.1):
            with buffer:
                buffer.payload.components[0].data.copy()

    features = ({"Width": WIDTH_PX, "GevSCPSPacketSize": 8000, "AcquisitionLineRate": line_rate_hz},)
    with RigCamera(folder, strips("test/good")[0]) as rig:
        rig.weave(line_rate_hz)
        with opened(GenicamSettings(features=features)) as camera:
            ours = share_of_a_core(lambda: camera.read(0.1))
        with search(find_producers(None)) as harvester, harvester.create() as acquirer:
            acquirer.start()
            theirs = share_of_a_core(fetch)
    print(f"Reading {line_rate_hz} lines/s takes {ours:.1%} of a core, {ours / theirs:.2f} × plain harvesters")


def main() -> None:
    if not is_isolated():
        command = isolated_command("-m", "benchmarks.gige", *sys.argv[1:])
        os.execv(command[0], command)
    if sys.argv[1:]:
        model = Path(sys.argv[1]).read_bytes()
    else:
        model = teach(strips("train/good"), settings={"steps": 150}).to_bytes()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for line_rate_hz in (LOOM_RATE_HZ, 24_000):
            reading_cost(folder / "cost", line_rate_hz)
        loom(folder / "loom", model)
        for triggered in (True, False):
            faults(folder / f"faults-{triggered}", model, triggered=triggered)
        for line_rate_hz, loss in ((4000, 0.005), (24_000, 0.0)):
            stream(folder / str(line_rate_hz), model, line_rate_hz, loss)


if __name__ == "__main__":
    main()
