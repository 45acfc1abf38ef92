"""The workers, and changing their models: a new model set goes live only when every worker has checked it."""

from dataclasses import dataclass
from functools import cached_property

from flawline.config.articles import Article
from flawline.config.model_set import ModelSet
from flawline.config.setup import Setup
from flawline.config.tables import AlarmSettings
from flawline.ipc.messages import ModelSetInfo, WorkerStatus

SILENT_S = 1.0
LOADING_S = 300.0
RETIRED_S = 15.0
"""Workers keep a replaced model set this long, for the strips that were cut under it."""


@dataclass(frozen=True)
class ArticleChoice:
    """An article of one setup."""

    setup: Setup
    name: str

    @property
    def article(self) -> Article:
        return self.setup.config.catalogue[self.name]

    @cached_property
    def model_set(self) -> ModelSet:
        return self.setup.model_set(self.name)

    @property
    def shadow_model_set(self) -> ModelSet:
        """With the shadow model as its detector, if the article names one."""
        return self.setup.model_set(self.name, shadow=True)

    @property
    def article_names(self) -> list[str]:
        """All that its setup has."""
        return list(self.setup.config.catalogue)

    @property
    def alarm_settings(self) -> AlarmSettings:
        return self.setup.config.alarm


@dataclass(frozen=True)
class Refusal:
    choice: ArticleChoice
    reason: str


class Rollout:
    def __init__(self) -> None:
        self.live: ArticleChoice | None = None
        self.live_info = ModelSetInfo(0, (0, 0))
        self.candidate: ArticleChoice | None = None
        self._workers: dict[str, WorkerStatus] = {}
        self.lost_workers = 0
        self._heard_s: dict[str, float] = {}
        self._offered_s, self._lost_at_offer = 0.0, 0
        self._retired: list[tuple[ArticleChoice, float]] = []

    def offer(self, choice: ArticleChoice, now_s: float) -> None:
        self.candidate, self._offered_s, self._lost_at_offer = choice, now_s, self.lost_workers

    def note_worker(self, status: WorkerStatus, now_s: float) -> None:
        self._workers[status.worker], self._heard_s[status.worker] = status, -SILENT_S if status.leaving else now_s

    def ready_workers(self) -> dict[str, list[str]]:
        """The workers that can judge the live model set, with the keys of all that each has."""
        key = self.live and self.live.model_set.key
        return {name: list(status.loaded) for name, status in self._workers.items() if key in status.loaded}

    def busy_seconds(self) -> dict[str, float]:
        """How long each ready worker has spent judging."""
        return {name: self._workers[name].busy_s for name in self.ready_workers()}

    def model_sets(self) -> list[ModelSet]:
        return [choice.model_set for choice in self._choices()]

    def model_file(self, digest: str) -> bytes:
        return next((choice.setup.files[digest] for choice in self._choices() if digest in choice.setup.files), b"")

    def advance(self, now_s: float) -> ArticleChoice | Refusal | None:
        """The candidate, at the moment when it goes live or is refused."""
        for name in [name for name, heard_s in self._heard_s.items() if now_s - heard_s > SILENT_S]:
            self.lost_workers += not self._workers.pop(name).leaving
            del self._heard_s[name]
        self._retired = [(choice, until_s) for choice, until_s in self._retired if now_s < until_s]
        if (choice := self.candidate) is None:
            return None
        key = choice.model_set.key
        # A worker that could not load the live models either, such as one with no GPU, has no say.
        deciding = [
            status
            for status in self._workers.values()
            if not self.live or self.live.model_set.key not in status.refused
        ]
        reason = next((status.refused[key] for status in deciding if key in status.refused), "")
        if self.live and not reason:
            if self.lost_workers - self._lost_at_offer >= 2:
                reason = f"{choice.model_set.detectors[0].name}: workers died while they loaded this article's models."
            elif now_s - self._offered_s > LOADING_S:
                reason = f"{choice.model_set.detectors[0].name}: the workers did not load this in {LOADING_S:.0f} s."
        if reason:
            self.candidate = None
            return Refusal(choice, reason)
        if not deciding or not all(key in status.loaded for status in deciding):
            return None
        if self.live:
            self._retired.append((self.live, now_s + RETIRED_S))
        self.live, self.live_info, self.candidate = choice, deciding[0].loaded[key], None
        return choice

    def _choices(self) -> list[ArticleChoice]:
        return [choice for choice in (self.live, self.candidate, *(old for old, _ in self._retired)) if choice]
