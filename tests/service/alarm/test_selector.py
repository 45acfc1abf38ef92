import pytest

from flawline.alarm.rollout import Rollout
from flawline.alarm.selector import Selector
from flawline.errors import ConfigError, LineError
from flawline.store.records import State
from tests.service.alarm.helpers import CONFIG, setup_of, worker_status


class SelectorWithWorker:
    def __init__(self, saved, state=None, last_good=None):
        self.rollout = Rollout()
        self.selector = Selector(setup_of().config, state or State(), self.rollout, lambda: last_good)
        self.selector.handle_saved(saved, 0.0)

    def settle(self, damaged=""):
        """The worker loads every model but the damaged one. Gives the live article and model."""
        for _ in range(2):
            refused = [each for each in self.rollout.model_sets() if each.model == damaged]
            loaded = [each for each in self.rollout.model_sets() if each.model != damaged]
            self.rollout.note_worker(worker_status("a", loaded, refused), 0.0)
            self.selector.advance(0.0)
        return self.rollout.live.name, self.rollout.live.model_set.model

    def save(self, text):
        self.selector.handle_saved(setup_of(text), 0.0)


@pytest.fixture
def running():
    made = SelectorWithWorker(setup_of())
    assert made.settle() == ("default", "plain")
    return made


@pytest.mark.parametrize("wanted", ["twill", 7])
def test_an_article_is_chosen_by_name_or_number_and_outlasts_a_saved_config(running, wanted):
    running.selector.choose(wanted, 0.0)
    assert running.settle() == ("twill", "twill")
    running.save(CONFIG.replace('"twill"', '"better"'))
    assert (running.settle(), running.selector.swaps) == (("twill", "better"), 2)


def test_a_wrong_name_is_an_error_for_its_sender_and_a_wrong_number_a_fault(running):
    with pytest.raises(LineError, match="default, twill"):
        running.selector.choose("tweed", 0.0)
    assert not running.selector.error
    running.selector.choose(9, 0.0)
    assert "number 9" in running.selector.error
    running.selector.choose(7, 0.0)
    assert not running.selector.error


def test_a_restart_goes_on_with_the_article_that_ran_unless_the_config_now_names_another():
    state, named = State(article="twill"), CONFIG.replace("[inspection]", '[inspection]\narticle = "default"')
    assert SelectorWithWorker(setup_of(), state).settle()[0] == "twill"
    assert SelectorWithWorker(setup_of(named), state).settle()[0] == "default"


def test_a_refused_model_leaves_the_old_one_running_until_a_good_config_is_saved(running):
    running.save(CONFIG.replace('"plain"', '"broken"'))
    assert (running.settle(damaged="broken"), running.selector.error) == (("default", "plain"), "it is damaged")
    running.save(CONFIG)
    assert (running.settle(), running.selector.error, running.selector.swaps) == (("default", "plain"), "", 0)


def test_the_running_article_cannot_be_removed(running):
    running.selector.choose("twill", 0.0)
    running.settle()
    running.save(CONFIG.replace("articles.twill", "articles.tweed"))
    assert running.settle()[0] == "twill" and "Switch before you remove it" in running.selector.error


def test_keys_that_need_a_restart_are_named_and_the_others_take_effect(running):
    running.save(CONFIG.replace('detector = "plain"', 'detector = "better"\nworkers = 5'))
    assert (running.settle()[1], running.selector.restart_keys) == ("better", ["inspection.workers"])


def test_a_start_with_a_broken_config_runs_the_last_good_one_or_fails_with_the_cause():
    recovered = SelectorWithWorker("no TOML", last_good=setup_of())
    assert (recovered.settle(), recovered.selector.error) == (("default", "plain"), "no TOML")
    with pytest.raises(ConfigError, match="no TOML"):
        SelectorWithWorker("no TOML")
    with pytest.raises(ConfigError, match="no TOML"):
        SelectorWithWorker("no TOML", last_good=setup_of()).settle(damaged="plain")


@pytest.mark.parametrize("at_start", [False, True])
@pytest.mark.parametrize("end", ['[[rules]]\naction = "stop"\n', '[alarm]\nwhen_blind = "stop"\n', "sensitivity = 2\n"])
def test_a_config_that_has_lost_its_end_is_refused_until_that_is_confirmed(end, at_start):
    whole = setup_of(CONFIG + end)
    line = SelectorWithWorker(setup_of(CONFIG), last_good=whole) if at_start else SelectorWithWorker(whole)
    line.settle()
    if not at_start:
        line.save(CONFIG)
    line.settle()
    assert "cut short" in line.selector.error and line.rollout.live.setup is whole
    line.save(CONFIG + "# end")
    line.settle()
    assert not line.selector.error and line.rollout.live.setup is not whole


def test_a_start_with_a_config_that_has_lost_the_running_article_runs_the_last_good_one():
    whole, cut = setup_of(), setup_of(CONFIG.partition("[articles")[0])
    line = SelectorWithWorker(cut, state=State(article="twill"), last_good=whole)
    line.settle()
    assert "lost the article 'twill'" in line.selector.error and line.rollout.live.name == "twill"


@pytest.mark.parametrize("end", ["", '[[rules]]\naction = "stop"\n'])
def test_rules_that_were_lost_while_the_line_was_down_are_noticed(end):
    line = SelectorWithWorker(
        setup_of("# edited" + CONFIG), state=State(article="default"), last_good=setup_of(CONFIG + end)
    )
    line.settle()
    assert line.selector.has_changed_rules == bool(end)
