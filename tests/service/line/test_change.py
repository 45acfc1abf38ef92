"""Changing models, articles and rules while the line runs."""

import json
import signal
from dataclasses import replace

from flawline_drivers.plc.base import Fault
from flawline_models.loading import build_model
from flawline_models.method import FitResult
from flawline_models.model_file import digest, parse_model, read_model
from tests.drivers.plc.helpers import mbpoll
from tests.service.line.plc_scan import ARTICLE_REQUEST
from tests.service.running import QUICKEST, RunningLine, quick_model, wait_until

PACED = {"line_rate_hz": 2500}


def another_model(note="another"):
    model = parse_model(quick_model(), "model")
    return replace(model, manifest=model.manifest.model_copy(update={"made": {"note": note}})).to_bytes()


def model_that_fails_its_reference():
    model = parse_model(quick_model(), "model")
    return replace(model, reference_scores=model.reference_scores + 1).to_bytes()


def model_that_finds_nothing():
    model = parse_model(quick_model(), "model")
    gains = {channel: [[1e-6, 1], [1e-6, 1]] for channel in model.data.values["gains"]}
    data = replace(model.data, values=model.data.values | {"gains": gains})
    return build_model("texture", FitResult(data, model.sample), model.scale, {}).to_bytes()


def more_defects(line):
    before = sum(line.wait_ok().defects.values())
    line.wait_for(lambda now: sum(now.defects.values()) > before + 1)


def test_models_swap_with_no_line_uninspected_and_broken_ones_are_refused(tmp_path):
    first, second = quick_model(), another_model()
    model = tmp_path / "web.flawline"
    with RunningLine(tmp_path, PACED, inspection={"workers": 2}) as line:
        more_defects(line)
        model.write_bytes(second[:5000])
        assert line.wait_for(lambda now: "damaged" in now.config_error).model_set.model == digest(first)
        model.write_bytes(model_that_fails_its_reference())
        refused = line.wait_for(lambda now: "reference sample" in now.config_error)
        assert (refused.model_set.model, refused.fault, refused.inspection_ok) == (
            digest(first),
            Fault.CONFIG_REFUSED,
            True,
        )
        model.write_bytes(second)
        line.wait_for(
            lambda now: now.model_set.model == digest(second) and not now.config_error and now.model_swaps == 1
        )
        more_defects(line)

        whole = line.path.read_text()
        line.path.write_text(whole[:-20])
        line.wait_for(lambda now: "TOML" in now.config_error)
        line.tables["inspection"] |= {"sensitivity": 1.1, "workers": 3}
        line.save()
        changed = line.wait_for(lambda now: now.model_set.sensitivity == 1.1)
        assert (changed.restart_keys, changed.config_error) == (["inspection.workers"], "")
        _, summary = line.stop()
    assert summary["lines_not_inspected"] == 0
    models = [row["model"] for row in line.query("SELECT model FROM defects ORDER BY along_mm")]
    assert models == sorted(models, key=[digest(first), digest(second)].index) and len(set(models)) == 2
    assert "damaged" in line.log and "only after a restart: inspection.workers" in line.log


def test_a_restart_with_a_broken_config_and_model_runs_the_last_good_ones(tmp_path):
    line = RunningLine(tmp_path, PACED, line={"name": "test", "data_dir": "elsewhere"})
    with line:
        line.wait_ok()
        wait_until(lambda: list((tmp_path / "state").rglob("flawline/*")))
    line.path.write_text("[line")
    (tmp_path / "web.flawline").unlink()
    with line:
        now = line.wait_ok()
        assert "TOML" in now.config_error and now.model_set.model == digest(quick_model())
        assert line.command("check", "line.toml").returncode == 1
        line.stop()
    assert "last good" in line.log


def test_articles_switch_by_command_plc_and_config(tmp_path):
    articles = {"fine": {"number": 7, "sensitivity": 1.2}, "other": {"number": 8, "detector": "other.flawline"}}
    line = RunningLine(tmp_path, PACED, articles=articles)
    (tmp_path / "other.flawline").write_bytes(another_model())
    with line:
        assert line.wait_ok().article == "default"
        assert line.command("article", "line.toml", "other").returncode == 0
        assert line.wait_ok().model_set.model == digest((tmp_path / "other.flawline").read_bytes())
        assert "default, fine, other" in line.command("article", "line.toml", "tweed").stderr
        mbpoll(line.plc_port, 4, ARTICLE_REQUEST, write=[9])
        line.wait_for(lambda now: "number 9" in now.config_error)
        mbpoll(line.plc_port, 4, ARTICLE_REQUEST, write=[7])
        line.wait_for(lambda now: now.article == "fine" and now.model_set.sensitivity == 1.2 and not now.config_error)

        def loads():
            return len(line.query("SELECT id FROM events WHERE kind = 'article'"))

        wait_until(lambda: loads() == 3)
        line.process.send_signal(signal.SIGHUP)
        wait_until(lambda: loads() == 4)
        assert line.wait_ok().article == "fine"
        line.tables["inspection"]["article"] = "other"
        line.save()
        line.wait_for(lambda now: now.article == "other")
        assert line.stop()[1]["lines_not_inspected"] == 0


def test_the_shadow_process_runs_only_while_the_article_names_a_shadow(tmp_path):
    with RunningLine(tmp_path, PACED, articles={"trial": {"shadow": "web.flawline"}}) as line:
        line.wait_ok()
        assert not line.children("shadow")
        assert line.command("article", "line.toml", "trial").returncode == 0
        wait_until(lambda: line.children("shadow"))
        assert line.command("article", "line.toml", "default").returncode == 0
        wait_until(lambda: not line.children("shadow"))
        line.stop()
    assert "restarting" not in line.log


def test_a_shadow_reports_where_it_disagrees_and_the_line_teaches_from_its_own_web(tmp_path):
    # At the lowest priority, other tests would starve them.
    line = RunningLine(tmp_path, PACED, inspection={"shadow": "shadow.flawline"}, patch="import os; os.nice = int")
    (tmp_path / "shadow.flawline").write_bytes(model_that_finds_nothing())
    with line:
        now = line.wait_for(lambda now: now.shadow["live"])
        assert now.shadow["lines"] and not (now.shadow_error or now.shadow["agreed"] or now.shadow["shadow"])
        done = line.command("teach-live", "line.toml", "--metres", 1, "-o", "new.flawline", "--set", QUICKEST, "--json")
        assert done.returncode == 0, done.stderr
        _, summary = line.stop()
    assert json.loads(done.stdout.splitlines()[-1])["model"] == "new.flawline"
    assert 0 < read_model(tmp_path / "new.flawline").manifest.made["pixels"] <= 512 * 5000
    assert summary["lines_not_inspected"] == 0
    assert line.query("SELECT text FROM events WHERE kind = 'shadow'")[0]["text"].startswith("Only the live model")
    assert {row["model"] for row in line.query("SELECT model FROM defects")} == {digest(quick_model())}
