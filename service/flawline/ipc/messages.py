"""Everything that the processes say to each other: a typed MessagePack header, then raw frames. Never pickle."""

import math
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from flawline.config.model_set import ModelSet
from flawline.reasons import Reason
from flawline_drivers.plc.base import Fault
from flawline_models.core.detector import Verdict
from flawline_models.core.strips import Pixels

MAX_HEADER_BYTES = 16 << 20
MAX_STRIP_BYTES = 1 << 30
STRIPS_PER_WORKER = 2
"""What a camera gives one worker at a time: a strip being judged, and one on its way."""

Count = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(max_length=200)]


class BadMessage(Exception):
    """Bytes that are no message, or one that cannot be true."""


class _Message(Struct, tag=True, frozen=True):
    pass


class ModelSetInfo(Struct, frozen=True):
    """What a worker learnt about a model set by loading it."""

    context_lines: Annotated[int, Meta(ge=0, le=1024)]
    join_px: tuple[Count, Count]


def check_picture_shape(shape: tuple[int, ...]) -> None:
    if len(shape) < 2 or shape[2:] not in ((), (3,)) or 0 in shape:
        raise BadMessage(f"pixels cannot have the shape {shape}")


class PixelLayout(Struct, frozen=True, array_like=True):
    """How to read a frame of raw pixels."""

    shape: tuple[Count, ...]
    dtype: Literal["uint8", "uint16"]

    @classmethod
    def of(cls, pixels: Pixels) -> PixelLayout:
        return cls(pixels.shape, "uint8" if pixels.itemsize == 1 else "uint16")

    @property
    def size(self) -> int:
        """In bytes."""
        return math.prod(self.shape) * (1 if self.dtype == "uint8" else 2)

    def read(self, frame: bytes | memoryview) -> Pixels:
        check_picture_shape(self.shape)
        try:
            return np.frombuffer(frame, self.dtype).reshape(self.shape)
        except ValueError as error:
            raise BadMessage(str(error)) from error


# Between acquisition and workers.


class StripHeader(_Message, frozen=True):
    """Followed by the pixels, unless they lie in a slot of the worker's StripBuffer."""

    job: Name
    model_set: str
    layout: PixelLayout
    above: Count
    lines: Count
    first_line: Count
    slot: Annotated[int, Meta(ge=0, lt=STRIPS_PER_WORKER)] | None = None
    source_waits: bool = False


class StripResult(_Message, frozen=True):
    job: Name
    verdict: Verdict | None = None
    """Without its score map. None if the strip could not be judged."""
    model: str = ""
    defect_count: Count = 0
    """How many defects the findings make, within this strip."""
    pictures: dict[int, Pixels] = {}
    """Pictures around the strongest findings, by their index."""


# From acquisition to its subscribers: the live view, the shadow model and teaching.


class TapHeader(_Message, frozen=True):
    """Followed by a frame's pixels."""

    position_mm: float
    layout: PixelLayout
    break_after: bool


# Between acquisition and the alarm.

CameraPhase = Literal["opening", "ready", "running", "draining", "finished"]


class CameraStatus(_Message, frozen=True):
    camera: Name
    session: Name
    """Names one start of the acquisition process. Lines and outcomes count from its start."""
    phase: CameraPhase
    waits: bool
    captured: Count
    acked: Count
    first_line_s: float | None
    delay_s: float
    """How long the oldest line without a verdict has waited."""
    fault: str
    light_fault: str
    light_gain: float
    brightness: float
    top_speed_mm_s: float | None = None
    encoder_origin_mm: float | None = None
    """These two are as the driver's Camera and Frame give them."""


class Outcome(_Message, frozen=True):
    """What became of the next lines of a camera. Sent in order, and again until acknowledged."""

    camera: Name
    session: Name
    sequence: Count
    lines: Count
    """The lines that this settles. A verdict may cover more, provisionally."""
    first_line: Count = 0
    """Of those lines, counted from the last break, as findings count."""
    break_after: bool = False
    captured_s: float = 0.0
    """When the strip's last line was captured, on the monotonic clock."""
    result: StripResult | Reason = Reason.DETECTOR_ERROR
    """A worker's result, or why there is none."""


class CameraOrders(_Message, frozen=True):
    acked: int
    resume_line: int
    origin_mm: float | None
    """The web's position at the session's first line; None while the camera is to wait."""
    model_set: str
    context_lines: int
    workers: dict[str, list[str]]
    """Each live worker, with the keys of the model sets that it has loaded."""
    light: dict[str, float]
    speed_mm_s: float | None
    """None leaves the camera at the speed that it has."""
    start_again: bool = False
    """The alarm has lost track of this session."""
    finish_now: bool = False
    """A roll has ended at standstill, so its last lines are to get their final verdict without waiting for more."""


# Between workers and the alarm.


class WorkerStatus(_Message, frozen=True):
    worker: Name
    loaded: dict[str, ModelSetInfo]
    refused: dict[str, str]
    busy_s: float
    leaving: bool = False


class WorkerOrders(_Message, frozen=True):
    model_sets: list[ModelSet]
    cameras: int


class ModelFileRequest(_Message, frozen=True):
    digest: Name


class ModelFileReply(_Message, frozen=True):
    """Followed by the model file, which is empty if the line has no such model."""


# Between the alarm and its clients: the operator page, the command line and the shadow.


class Acknowledge(_Message, frozen=True):
    stop_number: int | None = None
    """That of the newest stop request that the sender saw, which is 0 for none. None clears them all."""
    loss: str = ""
    """With a `stop_number`: the notice of lost records that the sender saw. Any other notice stays."""


class NewRoll(_Message, frozen=True):
    name: str = ""
    lot: str = ""
    order: str = ""
    operator: str = ""
    shift: str = ""
    """Left empty, it comes from the timetable."""


class ChooseArticle(_Message, frozen=True):
    name: str


class Disagreement(Struct, frozen=True):
    found_by: Literal["live", "shadow"]
    across_mm: float
    position_mm: float
    width_mm: float
    length_mm: float
    score: float


class ShadowReport(_Message, frozen=True):
    lines: Count = 0
    agreed: Count = 0
    disagreements: list[Disagreement] = []
    error: str = ""


Command = Acknowledge | NewRoll | ChooseArticle | ShadowReport


class Request(_Message, frozen=True):
    expires_s: float
    """A request that waited past this monotonic time is dropped, since its sender has already reported failure."""
    command: Command | None = None


class CameraView(Struct, frozen=True):
    alive: bool
    fault: str
    light_fault: str
    light_gain: float
    brightness: float
    """The mean of the recent pixels, from 0 to 1."""
    delay_s: float
    speed_mm_s: float
    lines: dict[str, int]
    """This run's lines: "inspected", and each reason for not inspected."""
    area_m2: dict[str, float]
    """This run's area, likewise."""


class Snapshot(_Message, frozen=True):
    """The line as it is now: the answer to every request."""

    error: str
    """Why the request's command was refused."""
    inspection_ok: bool
    fault: Fault
    fault_text: str
    warning: bool
    stop_reason: str
    """Empty unless a stop request is latched."""
    stop_number: int
    """Of the newest that is latched, or 0. An Acknowledge gives it back."""
    stops: int
    plc_connected: bool
    machine_running: bool | None
    cameras: dict[str, CameraView]
    workers: dict[str, float]
    """Each live worker's seconds spent judging."""
    article: str
    articles: list[str]
    switching_to: str
    model_set: ModelSet | None = field(name="plan")
    shadow_model_set: ModelSet | None = field(name="shadow_plan")
    shadow: dict[str, int]
    """Counts of "lines", "agreed", "live" and "shadow"."""
    shadow_error: str
    model_swaps: int
    config_error: str
    restart_keys: list[str]
    store_error: str
    loss: str
    """What the store has lost or set aside, until that is acknowledged."""
    roll_id: int
    roll_name: str
    roll_start_mm: float
    position_mm: float
    """From the start of the roll."""
    width_mm: float
    roll_defects: int
    defects: dict[str, int]
    """This run's defects by label."""
    defects_across: dict[int, int]
    """This run's defects by the 100 mm lane in which their middle lies."""
    latency_buckets: list[tuple[float, int]]
    """Upper bounds in seconds, with cumulative counts."""
    latency_sum_s: float
    restarts: dict[str, int]
    bad_messages: int

    def to_json(self) -> bytes:
        """For `flawline status --json` and the page's API, which give the fault by its name."""
        return msgspec.json.encode(msgspec.to_builtins(self) | {"fault": self.fault.label})


Message = (
    StripHeader
    | StripResult
    | TapHeader
    | CameraStatus
    | Outcome
    | CameraOrders
    | WorkerStatus
    | WorkerOrders
    | ModelFileRequest
    | ModelFileReply
    | Request
    | Snapshot
)

_Array = tuple[Literal["uint8", "uint16", "int32", "float32"], tuple[Count, ...], bytes]
"""A small array within a header: its type, shape and content."""


def _pack_numpy(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.shape, value.tobytes()
    raise NotImplementedError


def _unpack_array(_: type, packed: object) -> object:
    dtype, shape, content = msgspec.convert(packed, _Array)
    return np.frombuffer(content, dtype).reshape(shape)


_decoder: msgspec.msgpack.Decoder[Message] = msgspec.msgpack.Decoder(Message, dec_hook=_unpack_array)


def encode(message: Message) -> bytes:
    return msgspec.msgpack.encode(message, enc_hook=_pack_numpy)


def decode(frames: Sequence[bytes | memoryview]) -> tuple[Message, bytes | memoryview]:
    """The header, and the raw frame after it if there is one."""
    if not 1 <= len(frames) <= 2 or len(frames[0]) > MAX_HEADER_BYTES:
        raise BadMessage("too many frames, or too long a header")
    try:
        return _decoder.decode(frames[0]), frames[1] if len(frames) == 2 else b""
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadMessage(str(error)) from error
