"""Setups and messages for the alarm's logic, with no process and no model file."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from flawline.alarm.line import Line
from flawline.alarm.rollout import Rollout
from flawline.alarm.selector import Selector
from flawline.config.reading import parse_config
from flawline.config.setup import Setup, named_models
from flawline.ipc.messages import CameraStatus, ModelSetInfo, Outcome, WorkerStatus
from flawline.store.records import Defect, State
from flawline_drivers.plc.base import Inputs
from tests.service.results import strip_result

CONFIG = """
[line]
name = "test"

[[cameras]]
driver = "simulated"
mm_per_px = 1
mm_per_line = 1

[inspection]
detector = "plain"

[articles.twill]
detector = "twill"
number = 7
"""


def setup_of(text=CONFIG):
    """Each model's digest and content are its file's name."""
    path = Path("line.toml")
    config = parse_config(text, path)
    digests = {file: file.name for _, _, file in named_models(config)}
    return Setup(path, text, config, digests, {name: name.encode() for name in digests.values()})


def worker_status(name="a", loaded=(), refused=(), **keys):
    """`loaded` and `refused` are model sets."""
    infos = {each.key: ModelSetInfo(96, (4, 4)) for each in loaded}
    return WorkerStatus(name, infos, {each.key: "it is damaged" for each in refused}, 0.0, **keys)


def camera_status(**keys):
    return replace(CameraStatus("main", "first", "running", False, 0, 0, None, 0.0, "", "", 1.0, 0.5), **keys)


class DrivenLine:
    """A Line with one worker and one camera, whose pixels are 1 mm. It starts them as the alarm process would."""

    def __init__(self, text=CONFIG, *, state=None, stored=(), session="first", now_s=100.0, camera=None, **inputs):
        """`camera` adds to each of its statuses. The inputs are the PLC's first."""
        setup, state = setup_of(text), state or State()
        self.now_s, self.session, self.captured, self.sequence = now_s, session, 0, 0
        self.text, self.camera, self.levels = text, camera or {}, {}
        self.rollout, self.records = Rollout(), {}
        selector = Selector(setup.config, state, self.rollout, lambda: None)
        self.line = Line(setup.config, state, "run", list(stored), self.rollout, selector)
        selector.handle_saved(setup, self.now_s)
        self.step(**inputs)
        self.report(phase="ready")

    def restarted(self, seconds=1.0, *, whole=False, **keys):
        """Another alarm process goes on from this one's state. With `whole`, the camera's session is new too."""
        state = msgspec.json.decode(msgspec.json.encode(self.line.state()), type=State)
        session, keys = self.session + "+" * whole, {"camera": self.camera} | keys
        stored = self.stored(Defect)
        later = DrivenLine(self.text, state=state, stored=stored, session=session, now_s=self.now_s + seconds, **keys)
        later.records = self.records
        if not whole:
            later.captured, later.sequence = self.captured, self.sequence
        return later

    def wait(self, seconds=0.1, **levels):
        """No lines come. The PLC holds these levels from now on."""
        self.levels |= levels
        for _ in range(2):
            self.now_s += seconds / 2
            self.orders = self.report()
            signals = self.step()
        return signals

    def report(self, **keys):
        status = camera_status(**{"session": self.session, "captured": self.captured} | self.camera | keys)
        return self.line.handle_camera(status, self.now_s, self.now_s)

    def step(self, seconds=0.0, **inputs):
        self.now_s += seconds
        self.rollout.note_worker(worker_status("a", self.rollout.model_sets()), self.now_s)
        return self.line.step(Inputs(**self.levels | inputs), "", self.now_s, self.now_s)

    def feed(self, lines, result=None, *, seconds=0.1, **keys):
        """The camera captures lines, which are good unless a result is given. Gives the PLC's signals."""
        self.now_s += seconds
        self.outcome = Outcome(
            "main", self.session, self.sequence, lines, self.captured, result=result or strip_result(lines), **keys
        )
        self.captured, self.sequence = self.captured + lines, self.sequence + 1
        self.report()
        assert self.line.handle_outcome(self.outcome, self.now_s, self.now_s)
        return self.step()

    def stored(self, kind):
        """The records of this type, as the database would have them."""
        self.records |= {(type(record), record.id): record for record in self.line.take_changes()[0]}
        return [record for record in self.records.values() if isinstance(record, kind)]
