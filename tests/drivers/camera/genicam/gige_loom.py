"""Runs the rig's camera over a web that starts and stops to order. gige_rig.py starts it.

    python gige_loom.py RIG_CAMERA.py FOLDER_OF_LINESCAN.xml IMAGES

Each line of input is an order: how many lines to weave, how fast, and the share of packets to lose. When the web has
stopped, one line of output lists the frames, each as the number of lines scanned by its end, and the time.
"""

import ctypes
import json
import signal
import sys
import time
from pathlib import Path

FRAME_PERIOD_US, TRIGGER_MODE = 0x138, 0x300


class Loom:
    """Takes the place of the rig's web. With its trigger on, the fake camera waits for a pulse that never comes."""

    def __init__(self, rig):
        self._rig, self._web, rig["web"] = rig, rig["web"], self
        self._device = ctypes.c_void_p(rig["aravis"].arv_gv_fake_camera_get_fake_camera(rig["camera"]))
        self._frames = []

    def obey(self):
        for order in sys.stdin:
            lines, self._line_rate_hz, loss = json.loads(order)
            self._end = self._rig["next_line"] + lines
            self._rig["gobject"].g_object_set(self._rig["camera"], b"gvsp-lost-ratio", ctypes.c_double(loss), None)
            self._write(TRIGGER_MODE, 0) if lines else self._stop()

    def take(self, lines, **options):
        self._write(FRAME_PERIOD_US, round(len(lines) * 1e6 / self._line_rate_hz))
        self._frames.append((lines.stop, time.monotonic()))
        if lines.stop >= self._end:
            self._stop()
        return self._web.take(lines, **options)

    def _stop(self):
        self._write(TRIGGER_MODE, 1)
        frames, self._frames = self._frames, []
        print(json.dumps(frames), flush=True)

    def _write(self, register, value):
        self._rig["aravis"].arv_fake_camera_write_register(self._device, register, value)


if __name__ == "__main__":
    script, folder = map(Path, (sys.argv.pop(1), sys.argv.pop(1)))
    rig = {"__file__": str(folder / script.name), "__doc__": ""}
    signal.pause = lambda: Loom(rig).obey()  # the rig's last statement
    exec(compile(script.read_text(), script, "exec"), rig)
