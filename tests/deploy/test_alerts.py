import re
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.needs import ROOT, need_program

CASES = Path(__file__).with_name("alert_cases.yml")
ROUTING = ROOT / "deploy/alertmanager/alertmanager.yml"
GROUPS = yaml.safe_load((ROOT / "deploy/prometheus/alerts.yml").read_text())["groups"]
RULES = {rule["alert"]: rule for group in GROUPS for rule in group["rules"]}


def passes(program, *words):
    result = subprocess.run([need_program(program), *words], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def test_alerts_fire_in_their_cases_and_only_then():
    passes("promtool", "test", "rules", CASES)


def test_every_alert_has_a_case_that_fires_it():
    checks = [check for case in yaml.safe_load(CASES.read_text())["tests"] for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check.get("exp_alerts")} == RULES.keys()


def test_the_manual_lists_every_alert():
    assert re.findall(r"^\| `([A-Z]\w+)`", (ROOT / "docs/monitoring.md").read_text(), re.MULTILINE) == list(RULES)


@pytest.mark.parametrize("labels", sorted({tuple(rule["labels"].items()) for rule in RULES.values()}), ids=str)
def test_an_alert_goes_to_its_team(labels):
    pairs = [f"{name}={value}" for name, value in labels]
    assert passes("amtool", "config", "routes", "test", f"--config.file={ROUTING}", *pairs) == dict(labels)["team"]


def test_inhibitions_name_real_alerts():
    (rule,) = yaml.safe_load(ROUTING.read_text())["inhibit_rules"]
    names = re.findall(r"[A-Z]\w+", str(rule))
    assert names
    assert set(names) <= RULES.keys()


def test_the_commented_receivers_work_once_they_are_uncommented(tmp_path):
    text, count = re.subn(r"# (global:|  smtp_|\w+_configs:)", r"\1", ROUTING.read_text())
    assert count == 6
    (tmp_path / "alertmanager.yml").write_text(text)
    passes("amtool", "check-config", tmp_path / "alertmanager.yml")
