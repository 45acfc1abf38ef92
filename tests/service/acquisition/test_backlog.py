import random

import numpy as np
import pytest

from flawline.acquisition.backlog import FAILED_WAIT_S, MAX_DELAY_S, Backlog
from flawline.acquisition.feed import StripFeed
from flawline.ipc.messages import StripResult
from flawline.reasons import Reason
from flawline_drivers.camera.base import Frame, LossReason, Lost
from flawline_models.core.strips import Strip
from tests.service.results import strip_result


def verdict_on(header):
    return strip_result(header.lines, job=header.job)


def reason_of(outcome):
    return Reason.INSPECTED if isinstance(outcome.result, StripResult) else outcome.result


def assign(backlog, workers, now_s):
    sent = []
    ready_workers = {worker: ["models"] for worker in workers}
    backlog.recall(ready_workers, now_s)
    backlog.assign(ready_workers, lambda worker, header, _: not sent.append((worker, header)), now_s)
    return sent


def backlog_of(strips):
    backlog = Backlog("main", "session")
    for _ in range(strips):
        backlog.add_strip(Strip.whole(np.zeros((32, 8), np.uint8)), 32, "models", 0.0, break_after=True)
    return backlog


def test_a_dead_workers_strips_go_to_another():
    backlog = backlog_of(2)
    first = assign(backlog, ["a"], 0.0)
    again = assign(backlog, ["b"], 1.0)
    assert [header for _, header in again] == [header for _, header in first]
    for _, header in reversed(again):
        backlog.answer(verdict_on(header))
    assert [(outcome.sequence, reason_of(outcome)) for outcome in backlog.outcomes(1.0)] == [
        (0, "inspected"),
        (1, "inspected"),
    ]


def test_a_strip_that_two_workers_died_on_is_given_up_and_the_next_is_not():
    backlog = backlog_of(2)
    assign(backlog, ["a"], 0.0)
    assign(backlog, ["b"], 1.0)
    ((_, header),) = assign(backlog, ["c"], 2.0)
    backlog.answer(verdict_on(header))
    assign(backlog, ["c"], 2.1 + FAILED_WAIT_S)
    assert [reason_of(outcome) for outcome in backlog.outcomes(6.0)] == ["dead worker", "inspected"]


def test_strips_that_wait_too_long_are_overload():
    backlog = backlog_of(5)
    sent = assign(backlog, ["a"], 0.0)
    backlog.shed(MAX_DELAY_S + 0.1, have_workers=True)
    for _, header in sent:
        backlog.answer(verdict_on(header))
    assert [reason_of(outcome) for outcome in backlog.outcomes(6.0)] == [
        "inspected",
        "inspected",
        "overload",
        "overload",
        "overload",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_each_captured_line_is_settled_once_whatever_is_lost_on_the_way(seed):
    chance, backlog = random.Random(seed), Backlog("main", "session")
    feed, settled, pending, now_s = StripFeed(backlog, 128, 0.2), [], [], 0.0
    feed.use_model_set("models", 48)
    for step in range(400):
        now_s += chance.expovariate(8)
        if step < 200 and chance.random() < 0.05:
            feed.lose(Lost(chance.randint(1, 99), LossReason.LOST_FRAME), now_s)
        elif step < 200:
            feed.add(Frame(np.zeros((chance.randint(1, 300), 8), np.uint8), now_s, chance.random() < 0.1), 2)
        else:
            feed.finish(now_s)
        feed.send_overdue(now_s)
        backlog.shed(now_s, have_workers=True)
        workers = [f"{step // 30}", f"{step // 47}b"]
        pending = [entry for entry in pending + assign(backlog, workers, now_s) if entry[0] in workers]
        chance.shuffle(pending)
        for _ in range(min(len(pending), chance.randint(0, 3))):
            backlog.answer(verdict_on(pending.pop()[1]))
        for outcome in backlog.outcomes(now_s):
            if outcome.sequence == len(settled) and chance.random() > 0.02:
                settled.append(outcome)
        backlog.confirm(len(settled), now_s)
    assert not backlog
    assert sum(outcome.lines for outcome in settled) == feed.captured


def test_the_last_lines_of_a_loom_that_has_long_stood_are_not_late():
    backlog = Backlog("main", "session")
    feed = StripFeed(backlog, 128, 0.2)
    feed.use_model_set("models", 48)
    feed.add(Frame(np.zeros((40, 8), np.uint8), 0.0), 1)
    feed.send_overdue(0.3)
    backlog.answer(verdict_on(assign(backlog, ["a"], 0.3)[0][1]))
    feed.finish(600.0)
    assert (backlog.unjudged, backlog.delay_s(600.0)) == (1, 0)
