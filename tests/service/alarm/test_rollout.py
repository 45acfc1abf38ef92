import pytest

from flawline.alarm.rollout import LOADING_S, RETIRED_S, SILENT_S, ArticleChoice, Refusal, Rollout
from tests.service.alarm.helpers import setup_of, worker_status

OLD, NEW = (ArticleChoice(setup_of(), name) for name in ("default", "twill"))


@pytest.fixture
def rollout():
    """Workers a and b run OLD, and NEW has just been offered."""
    made = Rollout()
    made.offer(OLD, 0.0)
    assert advance(made, 0.0, a=[OLD], b=[OLD]) is OLD
    made.offer(NEW, 0.0)
    return made


def advance(rollout, now_s, **loaded):
    for name, choices in loaded.items():
        rollout.note_worker(worker_status(name, [choice.model_set for choice in choices]), now_s)
    return rollout.advance(now_s)


def test_nothing_goes_live_without_a_worker_however_long_it_takes():
    rollout = Rollout()
    rollout.offer(OLD, 0.0)
    assert (rollout.advance(2 * LOADING_S), rollout.live, rollout.candidate) == (None, None, OLD)


def test_a_model_set_goes_live_when_the_last_worker_has_loaded_it(rollout):
    assert advance(rollout, 0.1, a=[OLD, NEW]) is None
    assert (rollout.live, list(rollout.ready_workers())) == (OLD, ["a", "b"])
    assert advance(rollout, 0.2, b=[OLD, NEW]) is NEW
    assert (rollout.live, rollout.candidate, rollout.live_info.context_lines) == (NEW, None, 96)


def test_the_replaced_models_stay_a_while_for_the_strips_on_their_way(rollout):
    advance(rollout, 1.0, a=[OLD, NEW], b=[OLD, NEW])
    assert (rollout.model_sets(), rollout.model_file("plain")) == ([NEW.model_set, OLD.model_set], b"plain")
    advance(rollout, 1.0 + RETIRED_S, a=[OLD, NEW])
    assert (rollout.model_sets(), rollout.model_file("unknown")) == ([NEW.model_set], b"")


def test_one_workers_refusal_keeps_the_old_models(rollout):
    rollout.note_worker(worker_status("b", [OLD.model_set], refused=[NEW.model_set]), 0.1)
    assert advance(rollout, 0.1, a=[OLD, NEW]) == Refusal(NEW, "it is damaged")
    assert (rollout.live, rollout.candidate) == (OLD, None)


def test_a_worker_that_could_not_load_the_live_models_has_no_say(rollout):
    rollout.note_worker(worker_status("c", refused=[OLD.model_set, NEW.model_set]), 0.1)
    assert advance(rollout, 0.1, a=[OLD, NEW], b=[OLD, NEW]) is NEW
    assert list(rollout.ready_workers()) == ["a", "b"]


def test_models_that_kill_two_workers_are_refused(rollout):
    assert advance(rollout, SILENT_S + 0.1, a=[OLD]) is None
    assert "workers died" in advance(rollout, 2 * SILENT_S + 0.2, c=[OLD]).reason


def test_models_that_never_load_are_refused(rollout):
    assert "did not load" in advance(rollout, LOADING_S + 1, a=[OLD], b=[OLD]).reason


def test_a_worker_that_says_it_is_leaving_is_not_counted_as_lost(rollout):
    rollout.note_worker(worker_status("b", [OLD.model_set], leaving=True), 0.1)
    rollout.advance(0.1)
    assert (list(rollout.ready_workers()), rollout.lost_workers) == (["a"], 0)
