"""Which setup and article the line should run, as configs are saved and articles asked for."""

import logging
from collections.abc import Callable
from contextlib import suppress

from flawline.alarm.rollout import ArticleChoice, Refusal, Rollout
from flawline.config import LineConfig
from flawline.config.cut_short import first_loss, is_beginning_of
from flawline.config.reading import restart_keys
from flawline.config.setup import Setup
from flawline.errors import ConfigError, LineError, still_starting
from flawline.store.records import State

log = logging.getLogger(__name__)


class Selector:
    def __init__(
        self, running: LineConfig, state: State, rollout: Rollout, last_good: Callable[[], Setup | None]
    ) -> None:
        self.article, self.configured_article = state.article, state.configured_article
        """The article that last went live, and the config's `inspection.article` at that time."""
        self.restart_keys: list[str] = []
        self.swaps = 0
        self.has_changed_rules = False
        """Whether what last went live has other rules than what ran before it, also before a restart."""
        self._running, self._rollout = running, rollout
        self._last_good: Callable[[], Setup | None] | None = last_good
        self._config_error = self._article_error = ""
        self._unknown_number = 0

    @property
    def switching_to(self) -> str:
        """The other article whose models are loading, if any."""
        live, candidate = self._rollout.live, self._rollout.candidate
        return candidate.name if live and candidate and candidate.name != live.name else ""

    @property
    def error(self) -> str:
        return self._config_error or self._article_error

    def handle_saved(self, setup: Setup | str, now_s: float) -> None:
        """The config or a model was saved. Text is the reason why it could not be read."""
        if isinstance(setup, str):
            return self._refuse(setup, now_s)
        live, keys = self._rollout.live, restart_keys(self._running, setup.config)
        if lost := self._lost_by_cut(setup):
            remedy = "Save it whole. If you removed that on purpose, end the file with the line '# end'."
            return self._refuse(f"{setup.path}: the file is cut short, and has lost {lost}. {remedy}", now_s)
        if live and live.name not in setup.config.catalogue and not self._names_another(setup):
            return self._refuse(f"{setup.path}: articles.{live.name} is running. Switch before you remove it.", now_s)
        if keys and keys != self.restart_keys:
            log.warning("%s: these keys take effect only after a restart: %s.", setup.path, ", ".join(keys))
        self.restart_keys, self._config_error = keys, ""
        self._offer(setup, now_s)
        if self._unknown_number:
            self.choose(self._unknown_number, now_s)
        return None

    def withdraw_request(self) -> None:
        """The PLC no longer asks for an article, so a refusal no longer stands."""
        self._article_error, self._unknown_number = "", 0

    def choose(self, wanted: str | int, now_s: float) -> None:
        """Switch to the article with this name, or with this number from the PLC. Raises LineError for a wrong name."""
        if (newest := self._rollout.candidate or self._rollout.live) is None:
            raise still_starting()
        catalogue = newest.setup.config.catalogue
        if name := next((name for name, article in catalogue.items() if wanted in (name, article.number)), None):
            self._rollout.offer(ArticleChoice(newest.setup, name), now_s)
            self.withdraw_request()
        elif isinstance(wanted, str):
            raise LineError(f"There is no article '{wanted}'. The config has: {', '.join(catalogue)}.")
        else:
            self._unknown_number = wanted
            self._article_error = f"The PLC asked for article number {wanted}, which the config lacks."
            log.error("%s", self._article_error)

    def advance(self, now_s: float) -> ArticleChoice | None:
        """The choice that has just gone live. Raises ConfigError if the line has nothing that it can run."""
        before = self._rollout.live
        match result := self._rollout.advance(now_s):
            case ArticleChoice():
                earlier = before.setup if before else self._kept_setup()
                last_article = earlier.config.catalogue.get(self.article) if earlier else None
                self.has_changed_rules = last_article is not None and last_article.rules != result.article.rules
                self.article = result.name
                self.configured_article = result.setup.config.inspection.article or ""
                self.swaps += before is not None and before.model_set.key != result.model_set.key
                return result
            case Refusal() if before and result.choice.setup is before.setup:
                self._article_error = result.reason
                log.error("Article '%s' keeps running. %s", before.name, result.reason)
            case Refusal():
                self._refuse(result.reason, now_s)
        return None

    def _lost_by_cut(self, saved: Setup) -> str:
        earlier = live.setup if (live := self._rollout.live) else self._kept_setup()
        if earlier and is_beginning_of(earlier.text, saved.text):
            return first_loss(earlier.config, saved.config, self.article)
        return ""

    def _kept_setup(self) -> Setup | None:
        with suppress(LineError):  # What an earlier version kept may no longer be valid.
            return self._last_good() if self._last_good else None
        return None

    def _names_another(self, setup: Setup) -> bool:
        return setup.config.inspection.article not in (None, self.configured_article)

    def _offer(self, setup: Setup, now_s: float) -> None:
        name = self._rollout.candidate.name if self._rollout.candidate else self.article
        if self._names_another(setup) or name not in setup.config.catalogue:
            name = setup.config.first_article
        self._rollout.offer(ArticleChoice(setup, name), now_s)

    def _refuse(self, reason: str, now_s: float) -> None:
        if self._rollout.live is None and self._rollout.candidate is None:
            setup, self._last_good = self._last_good and self._last_good(), None
            if setup is None:
                raise ConfigError(self._config_error or reason)
            self._offer(setup, now_s)
        if reason != self._config_error:
            log.error("Running the last good config and models, because the saved ones were refused: %s", reason)
        self._config_error = reason
