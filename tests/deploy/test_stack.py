"""`docker compose up` as far as it goes without an engine: a real line, Prometheus and Alertmanager."""

import json
import re
import subprocess
import time

import httpx
import pytest
import yaml

from tests.deploy.stack import Stack, private_network
from tests.needs import ROOT, need_program
from tests.service.running import wait_until

LINE = "http://127.0.0.1:9108"
LEATHER_ONLY = "roll_hides"
DASHBOARDS = {file.stem: json.loads(file.read_text()) for file in (ROOT / "deploy/grafana/dashboards").iterdir()}
QUERIES = {
    (board, panel["title"], target["refId"]): target
    for board, dashboard in DASHBOARDS.items()
    for panel in dashboard["panels"]
    for target in panel.get("targets", ())
}
web = httpx.Client(trust_env=False, timeout=30)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with private_network():
        stack = Stack(tmp_path_factory.mktemp("compose"))
        try:
            assert stack.start("secrets").wait() == 0, stack.log("secrets")
            stack.start("line", "--set", "steps=100")
            stack.start("prometheus")
            stack.start("alertmanager")
            slowly(lambda: "Inspecting" in stack.log("line") or stack.processes["line"].poll() is not None, 600)
            slowly(lambda: all(map(stack.healthy, ("line", "prometheus", "alertmanager"))))
            yield stack
        finally:
            stack.close()


pytestmark = [pytest.mark.usefixtures("stack"), pytest.mark.timeout(900)]


def slowly(condition, limit_s=90):
    return wait_until(lambda: condition() or time.sleep(1), limit_s)


def prometheus(line_address, **params):
    answer = web.get(f"http://127.0.0.1:9090/api/v1/{line_address}", params=params).json()
    assert answer["status"] == "success", answer
    return answer["data"]


def series(expression, *, instant=True):
    """What Grafana would get."""
    for variable, value in {"$line": "demo", "$__rate_interval": "20s", "$__range": "1h"}.items():
        expression = expression.replace(variable, value)
    if instant:
        found = [row | {"values": [row["value"]]} for row in prometheus("query", query=expression)["result"]]
    else:
        found = prometheus("query_range", query=expression, start=time.time() - 60, end=time.time(), step=5)["result"]
    return [row for row in found if any(value != "NaN" for _, value in row["values"])]


def shown(board, title):
    (row,) = series(QUERIES[board, title, "A"]["expr"])
    return float(row["value"][1])


def login(stack):
    return "operator", stack.run("line", "cat", "/secrets/line/password").stdout.strip()


def test_every_query_of_every_panel_returns_data():
    empty = dict(QUERIES)

    def all_answered():
        for key, target in list(empty.items()):
            if series(target["expr"], instant=target["instant"]):
                del empty[key]
        return not empty

    try:
        slowly(all_answered)
    finally:
        assert not list(empty)


def test_every_label_that_a_panel_shows_exists():
    for key, target in QUERIES.items():
        for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
            assert slowly(lambda target=target: series(target["expr"]))[0]["metric"][label], key


def test_panels_show_the_lines_own_figures():
    slowly(lambda: shown("operator", "Defects") > 0 and shown("operator", "Points") > 0)
    slowly(lambda: shown("operator", "Speed") == pytest.approx(2000 * 0.2 * 0.06, rel=0.2))
    slowly(lambda: shown("mill", "Not inspecting") == 0)
    assert shown("mill", "Lines") == 1


@pytest.mark.parametrize("board", ["operator", "maintenance"])
def test_the_roll_map_link_leads_to_the_lines_page(stack, board):
    values = {}
    for variable in DASHBOARDS[board]["templating"]["list"]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        (values[variable["name"]],) = {row["metric"][label] for row in series(selector)}
    assert values["line"] == "demo"
    (link,) = (link["url"] for link in DASHBOARDS[board]["links"] if link["title"] == "Roll map")
    page = web.get(link.replace("${page:raw}", values["page"]), auth=login(stack), follow_redirects=True)
    assert (page.status_code, page.headers["content-type"].partition(";")[0]) == (200, "text/html")


def test_alerts_and_panels_read_only_metrics_that_the_line_gives():
    rules = [rule for group in prometheus("rules")["groups"] for rule in group["rules"]]
    assert rules
    assert not [rule["lastError"] for rule in rules if rule["health"] == "err"]
    for name in set(re.findall(r"flawline_\w+", json.dumps([rules, DASHBOARDS]))) - {f"flawline_{LEATHER_ONLY}"}:
        assert slowly(lambda name=name: series(name)), name


def test_metrics_follow_prometheus_conventions_and_the_manual_lists_them():
    slowly(lambda: series("flawline_roll_points"))
    text = web.get(f"{LINE}/metrics").raise_for_status().text
    lint = subprocess.run([need_program("promtool"), "check", "metrics"], input=text, capture_output=True, text=True)
    assert (lint.returncode, lint.stderr) == (0, "")
    table = (ROOT / "docs/monitoring.md").read_text().partition("| Group |")[2].partition("\n\n")[0]
    given = {*re.findall(r"# TYPE flawline_(\w+)", text), LEATHER_ONLY}
    assert set(re.findall(r"`(\w+)[`{]", table)) == given


def test_secrets_are_made_once_and_reach_only_their_services(stack):
    environment = stack.services["grafana"]["environment"]
    readers = [("grafana", path) for key, path in environment.items() if key.endswith("__FILE")]
    readers += [("line", "/secrets/line/password")]
    secrets = [stack.run(name, "cat", path).stdout for name, path in readers]
    assert len(set(secrets)) == 3
    assert min(map(len, secrets)) > 20
    assert stack.start("secrets").wait() == 0
    assert secrets == [stack.run(name, "cat", path).stdout for name, path in readers]
    assert not any(secret.strip() in stack.log("secrets") for secret in secrets)
    assert stack.run("grafana", "cat", "/secrets/line/password").returncode
    assert web.get(LINE).status_code == 401


def test_grafana_would_find_prometheus_and_the_dashboards(stack):
    def provisioned(kind):
        return yaml.safe_load(stack.run("grafana", "sh", "-c", f"cat /etc/grafana/provisioning/{kind}/*.yml").stdout)

    (source,), (provider,) = provisioned("datasources")["datasources"], provisioned("dashboards")["providers"]
    assert stack.run("grafana", "wget", "-qO-", f"{source['url']}/-/ready").returncode == 0
    assert f"scrape_interval: {source['jsonData']['timeInterval']}" in prometheus("status/config")["yaml"]
    assert {panel["datasource"]["uid"] for panel in DASHBOARDS["mill"]["panels"]} == {source["uid"]}
    assert set(stack.run("grafana", "ls", provider["options"]["path"]).stdout.split()) == {
        f"{name}.json" for name in DASHBOARDS
    }
    home = stack.services["grafana"]["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert json.loads(stack.run("grafana", "cat", home).stdout) == DASHBOARDS["operator"]


def test_a_broken_config_reaches_alertmanager_and_a_dead_line_the_dashboards(stack):
    assert stack.run("line", "sh", "-c", "echo 'lisen = 1' >> line.toml").returncode == 0
    # Nothing listens there. It shows that a target needs no labels.
    with (stack.folder / "deploy/prometheus/lines.yml").open("a") as lines:
        lines.write('- targets: ["127.0.0.1:9109"]\n')

    def refusals():
        return web.get("http://127.0.0.1:9093/api/v2/alerts", params={"filter": 'alertname="ConfigRefused"'}).json()

    (alert,) = slowly(refusals)
    assert alert["annotations"]["summary"] == "demo refused a saved config or model."
    assert alert["receivers"] == [{"name": "maintenance"}]

    stack.kill("line")
    (panel,) = (panel for panel in DASHBOARDS["operator"]["panels"] if panel["title"] == "State")
    words = panel["fieldConfig"]["defaults"]["mappings"][0]["options"]
    slowly(lambda: words[f"{shown('operator', 'State'):.0f}"]["text"] == "No answer")
    slowly(lambda: shown("mill", "Not inspecting") == 2)
    assert series('up{line="127.0.0.1:9109", page="http://127.0.0.1:9109"}')
    assert not series(QUERIES["operator", "Speed", "A"]["expr"])
