"""The strips that are on their way: who has each, what became of it, and what the alarm has not yet confirmed."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from flawline.ipc.messages import STRIPS_PER_WORKER, Outcome, PixelLayout, StripHeader, StripResult
from flawline.reasons import Reason
from flawline_models.core.strips import Strip

MAX_BYTES = 256 << 20
MAX_DELAY_S = 5.0
"""Past either limit the oldest strips are given up, so that neither memory nor delay grows."""
ANSWER_S = 60.0
MAX_FAILED_WORKERS = 2
FAILED_WAIT_S = 3.0
"""A strip that two workers fell silent on is given to no third. If they were only slow, their verdicts still count."""
RESEND_S = 0.5


@dataclass(eq=False, slots=True)
class _Job:
    outcome: Outcome
    strip: Strip | None = None
    """None once the outcome is known."""
    model_set: str = ""
    worker: str | None = None
    since_s: float = 0.0
    """When a worker took it, or last failed it."""
    failed: set[str] = field(default_factory=set)


class Backlog:
    def __init__(self, camera: str, session: str) -> None:
        self._camera, self._session = camera, session
        self._jobs: deque[_Job] = deque()
        self._open: dict[str, _Job] = {}
        self._bytes = 0
        self._sent = 0
        self._progress_s = 0.0
        self.acked = 0

    def __len__(self) -> int:
        """Outcomes that the alarm has not confirmed."""
        return len(self._jobs)

    @property
    def unjudged(self) -> int:
        return len(self._open)

    @property
    def pictures(self) -> int:
        """In the outcomes that the alarm has not confirmed."""
        return sum(len(result.pictures) for job in self._jobs if isinstance(result := job.outcome.result, StripResult))

    def delay_s(self, now_s: float) -> float:
        return now_s - next(iter(self._open.values())).outcome.captured_s if self._open else 0.0

    def add_strip(
        self, strip: Strip, final_lines: int, model_set: str, captured_s: float, *, break_after: bool
    ) -> None:
        sequence = self.acked + len(self._jobs)
        outcome = Outcome(self._camera, self._session, sequence, final_lines, strip.first_line, break_after, captured_s)
        self._jobs.append(job := _Job(outcome, strip, model_set))
        self._open[f"{self._session} {sequence}"] = job
        self._bytes += strip.pixels.nbytes

    def add_gap(self, lines: int, reason: Reason, now_s: float) -> None:
        sequence = self.acked + len(self._jobs)
        self._jobs.append(_Job(Outcome(self._camera, self._session, sequence, lines, 0, True, now_s, reason)))

    def answer(self, result: StripResult) -> None:
        """Take the first result for a strip, from whichever worker."""
        if job := self._open.get(result.job):
            assert job.strip is not None
            is_whole = result.verdict is not None and result.verdict.band_status.shape == (job.strip.bands,)
            self._settle(result.job, result if is_whole else Reason.DETECTOR_ERROR)

    def recall(self, workers: Mapping[str, Sequence[str]], now_s: float) -> None:
        """Take back the strips of workers that are gone or stuck. The first that each had is the suspect."""
        blamed = set()
        for name, job in sorted(self._open.items(), key=lambda item: item[1].since_s):
            if job.worker and (job.worker not in workers or now_s - job.since_s > ANSWER_S):
                if job.worker not in blamed:
                    blamed.add(job.worker)
                    job.failed.add(job.worker)
                job.worker, job.since_s = None, now_s
            elif len(job.failed) >= MAX_FAILED_WORKERS and now_s - job.since_s > FAILED_WAIT_S:
                self._settle(name, Reason.DEAD_WORKER)

    def shed(self, now_s: float, *, have_workers: bool) -> None:
        for name, job in list(self._open.items()):
            if self._bytes <= MAX_BYTES and now_s - job.outcome.captured_s <= MAX_DELAY_S:
                return
            if job.worker is None:
                self._settle(name, Reason.OVERLOAD if have_workers and not job.failed else Reason.DEAD_WORKER)

    def assign(
        self, workers: Mapping[str, Sequence[str]], send: Callable[[str, StripHeader, Strip], bool], now_s: float
    ) -> None:
        """Hand the oldest waiting strips to the least busy workers that have their model set."""
        load = Counter(job.worker for job in self._open.values())
        for name, job in self._open.items():
            free = sorted((worker for worker in workers if load[worker] < STRIPS_PER_WORKER), key=load.__getitem__)
            if not free:
                return
            if job.worker or len(job.failed) >= MAX_FAILED_WORKERS or (strip := job.strip) is None:
                continue
            header = StripHeader(
                name, job.model_set, PixelLayout.of(strip.pixels), strip.above, strip.lines, strip.first_line
            )
            for worker in free:
                if job.model_set in workers[worker] and send(worker, header, strip):
                    job.worker, job.since_s = worker, now_s
                    load[worker] += 1
                    break

    def outcomes(self, now_s: float) -> Iterator[Outcome]:
        """What to send to the alarm now, in order. It starts over when the alarm has stopped confirming."""
        if not self._sent or now_s - self._progress_s > RESEND_S:
            self._sent, self._progress_s = 0, now_s
        while self._sent < len(self._jobs) and self._jobs[self._sent].strip is None:
            self._sent += 1
            yield self._jobs[self._sent - 1].outcome

    def confirm(self, acked: int, now_s: float) -> None:
        while self.acked < acked and self._jobs:
            self._jobs.popleft()
            self.acked += 1
            self._sent, self._progress_s = max(0, self._sent - 1), now_s

    def _settle(self, name: str, result: StripResult | Reason) -> None:
        job = self._open.pop(name)
        assert job.strip is not None
        self._bytes -= job.strip.pixels.nbytes
        job.strip = None
        job.outcome = replace(job.outcome, result=result)
