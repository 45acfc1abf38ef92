"""The crew of workers, and changing its models: a new plan goes live only when every worker has checked it."""

from dataclasses import dataclass
from functools import cached_property

from flawline.config.articles import Article
from flawline.config.setup import Setup
from flawline.ipc.messages import Plan, Traits, WorkerStatus

SILENT_S = 1.0
LOADING_S = 300.0
RETIRED_S = 15.0
"""Workers keep a replaced plan this long, for the strips that were cut under it."""


@dataclass(frozen=True)
class Choice:
    """An article of one setup."""

    setup: Setup
    name: str

    @property
    def article(self) -> Article:
        return self.setup.config.catalogue[self.name]

    @cached_property
    def plan(self) -> Plan:
        return self.setup.plan(self.name)


@dataclass(frozen=True)
class Refusal:
    choice: Choice
    reason: str


class Rollout:
    def __init__(self) -> None:
        self.live: Choice | None = None
        self.traits = Traits(0, (0, 0))
        self.candidate: Choice | None = None
        self.workers: dict[str, WorkerStatus] = {}
        self.departures = 0
        self._heard_s: dict[str, float] = {}
        self._offered_s, self._departures_at_offer = 0.0, 0
        self._retired: list[tuple[Choice, float]] = []

    def offer(self, choice: Choice, now_s: float) -> None:
        self.candidate, self._offered_s, self._departures_at_offer = choice, now_s, self.departures

    def hear(self, status: WorkerStatus, now_s: float) -> None:
        self.workers[status.worker], self._heard_s[status.worker] = status, -SILENT_S if status.leaving else now_s

    def crew(self) -> dict[str, list[str]]:
        """The workers that can judge the live plan, with all the plans that each has."""
        key = self.live and self.live.plan.key
        return {name: list(status.loaded) for name, status in self.workers.items() if key in status.loaded}

    def plans(self) -> list[Plan]:
        return [choice.plan for choice in self._choices()]

    def model_file(self, digest: str) -> bytes:
        return next((choice.setup.files[digest] for choice in self._choices() if digest in choice.setup.files), b"")

    def advance(self, now_s: float) -> Choice | Refusal | None:
        """The candidate, at the moment when it goes live or is refused."""
        for name in [name for name, heard_s in self._heard_s.items() if now_s - heard_s > SILENT_S]:
            self.departures += not self.workers.pop(name).leaving
            del self._heard_s[name]
        self._retired = [(choice, until_s) for choice, until_s in self._retired if now_s < until_s]
        if (choice := self.candidate) is None:
            return None
        key = choice.plan.key
        # A worker that could not load the live plan either, such as one with no GPU, has no say.
        voters = [
            status for status in self.workers.values() if not self.live or self.live.plan.key not in status.refused
        ]
        reason = next((status.refused[key] for status in voters if key in status.refused), "")
        if self.live and not reason:
            if self.departures - self._departures_at_offer >= 2:
                reason = f"{choice.plan.detectors[0].name}: workers died while they loaded this article's models."
            elif now_s - self._offered_s > LOADING_S:
                reason = f"{choice.plan.detectors[0].name}: the workers did not load this in {LOADING_S:.0f} s."
        if reason:
            self.candidate = None
            return Refusal(choice, reason)
        if not voters or not all(key in status.loaded for status in voters):
            return None
        if self.live:
            self._retired.append((self.live, now_s + RETIRED_S))
        self.live, self.traits, self.candidate = choice, voters[0].loaded[key], None
        return choice

    def _choices(self) -> list[Choice]:
        return [choice for choice in (self.live, self.candidate, *(old for old, _ in self._retired)) if choice]
