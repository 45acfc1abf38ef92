"""Finding the line rate that this machine holds, by running the whole service on a made-up web."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from flawline.cli.trial_line import write_config
from flawline.errors import LineError
from flawline_models.core.providers import Provider
from flawline_models.core.strips import STRIP_LINES, Pixels
from flawline_models.evaluation.timing import QUIET, web_of
from flawline_models.images import write_image
from flawline_models.method import Scale

HEADROOM = 0.75
"""A camera never waits, so a line is paced at this share of the most that it can do, and again at that of a failure."""
_ATTEMPTS = 3
_PICTURE_BYTES = 128 << 20
_PICTURE_LINES = 16 * STRIP_LINES
"""A replay breaks the web after each picture, which spares some context. Long pictures make that rare."""


@dataclass(frozen=True)
class SpeedRun:
    line_rate_hz: float
    missed_share: float
    latency_p99_ms: float


@dataclass(frozen=True)
class SpeedTest:
    folder: Path
    """Empty but for model.flawline."""
    sample: Pixels
    width_px: int
    scale: Scale
    workers: int
    provider: Provider
    seconds: float

    def flat_out(self, guess_hz: float) -> SpeedRun:
        """Lines are offered as fast as they are taken. A run that ends too soon to tell is made again."""
        run = self._run(guess_hz, paced=False)
        if run.missed_share > 0.1:
            raise LineError(
                f"The model judged only {1 - run.missed_share:.0%} of the made-up web, so its speed would mislead. "
                "Give a picture that is filled with good material of its article, with --image."
            )
        return self._run(run.line_rate_hz, paced=False) if run.line_rate_hz > 2 * guess_hz else run

    def held(self, most: SpeedRun) -> SpeedRun | None:
        """The first of a few falling rates at which a camera's lines are all inspected, with no growing backlog."""
        rate_hz = most.line_rate_hz
        for _ in range(_ATTEMPTS):
            run = self._run(rate_hz := HEADROOM * rate_hz, paced=True)
            strip_ms = 1000 * STRIP_LINES * self.workers / most.line_rate_hz
            if run.missed_share <= most.missed_share + 1e-3 and run.latency_p99_ms < max(250, 3 * strip_ms):
                return SpeedRun(rate_hz, run.missed_share, run.latency_p99_ms)
        return None

    def _run(self, rate_hz: float, *, paced: bool) -> SpeedRun:
        wanted = max(round(rate_hz * self.seconds), 2 * self.workers * STRIP_LINES)
        room = _PICTURE_BYTES // (self.width_px * self.sample[0, 0].nbytes)
        lines = -(-min(wanted, _PICTURE_LINES, room) // STRIP_LINES) * STRIP_LINES
        write_image(self.folder / "web.tif", web_of(self.sample, lines, self.width_px))
        camera = {"driver": "replay", "path": "web.tif", "repeat": max(1, round(wanted / lines)), **asdict(self.scale)}
        inspection = {
            "detector": "model.flawline",
            "sensitivity": QUIET.sensitivity,
            "provider": self.provider,
            "workers": self.workers,
        }
        write_config(
            self.folder / "line.toml", "bench", camera | ({"line_rate_hz": rate_hz} if paced else {}), inspection
        )
        command = [sys.executable, "-m", "flawline", "run", str(self.folder / "line.toml"), "--json"]
        env = os.environ | {"XDG_STATE_HOME": str(self.folder)}
        ended = subprocess.run(command, capture_output=True, text=True, env=env)
        if ended.returncode or not ended.stdout:
            raise LineError(f"The line did not run. {ended.stderr.strip()}")
        summary = json.loads(ended.stdout.splitlines()[-1])
        missed_share = summary["lines_not_inspected"] / summary["lines"]
        return SpeedRun(summary["lines"] / summary["seconds"], missed_share, summary["latency_ms"]["p99"])
