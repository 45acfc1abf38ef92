"""Aravis' fake GigE Vision camera from ../shared/gige-rig, for tests and benchmarks."""

import functools
import json
import math
import os
import subprocess
import sys
from pathlib import Path

from flawline_models.images import write_image
from tests.needs import ROOT, need_program, need_root, need_shared

TRIGGER = """
<Enumeration Name="TriggerSelector"><EnumEntry Name="LineStart"><Value>0</Value></EnumEntry>
<Value>0</Value></Enumeration>
<Enumeration Name="TriggerMode"><EnumEntry Name="Off"><Value>0</Value></EnumEntry>
<EnumEntry Name="On"><Value>1</Value></EnumEntry><Value>0</Value></Enumeration>
"""


def is_isolated():
    return Path(os.environ.get("GENICAM_GENTL64_PATH", ROOT), "bridge.cti").exists()


def isolated_command(*arguments):
    """Python in a network of its own, because GigE Vision discovery broadcasts on every interface."""
    need_root()
    need_program("gcc")
    return [str(need_shared("gige-rig/isolated")), sys.executable, *arguments]


@functools.cache
def _isolated_report(file):
    command = isolated_command("-m", "pytest", "-qrA", "-p", "no:cacheprovider", file)
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    return done.stdout + done.stderr


def isolated(test):
    """The test's file runs once inside the rig's network, and each test out here takes its result from there."""

    def outside():
        node = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        report = _isolated_report(node.partition("::")[0])
        assert f"PASSED {node}\n" in report, report

    return test if is_isolated() else outside


class RigCamera:
    """Plugged in over `web`, which repeats. `features` is XML to add to its description.

    The web stands until `weave`, whose rate takes the place of the encoder or of the camera's own clock.
    """

    def __init__(self, folder, web, features=""):
        assert is_isolated()
        rig = need_shared("gige-rig")
        write_image(folder / "web/0.png", web)
        description = (rig / "linescan.xml").read_text()
        (folder / "linescan.xml").write_text(description.replace("<Port ", TRIGGER + features + "<Port "))
        command = [sys.executable, Path(__file__).with_name("gige_loom.py"), rig / "camera.py", folder, folder / "web"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.process.stdout.readline() == "ready\n"
        self.stand()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()

    def weave(self, line_rate_hz, lines=math.inf, loss=0.0):
        """Returns at once. The web stops at the end of the frame that completes `lines`."""
        print(json.dumps([lines, line_rate_hz, loss]), file=self.process.stdin, flush=True)

    def frames(self):
        """Waits for the web to stop. For each frame since the last stop: the lines scanned by its end, and when."""
        return json.loads(self.process.stdout.readline())

    def stand(self):
        self.weave(1, lines=0)
        return self.frames()
