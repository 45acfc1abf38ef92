"""The dashboards. After a change, write their JSON with `python -m deploy.grafana.generate`."""

import json
from collections.abc import Sequence
from pathlib import Path

from grafana_foundation_sdk.builders.dashboard import Dashboard, DashboardLink, QueryVariable, Row
from grafana_foundation_sdk.cog.builder import Builder
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import dashboard as model

from deploy.grafana.panels import (
    PROMETHEUS,
    Bands,
    Column,
    Words,
    bars,
    caption,
    figure,
    graph,
    lamps,
    lines_table,
    timeline,
)
from flawline_drivers.plc.base import Fault

FOLDER = Path(__file__).with_name("dashboards")
ONE, ALL = '{line="$line"}', ""
STEP, RANGE = "[$__rate_interval]", "[$__range]"
M_PER_MIN = "suffix: m/min"
ROLL_MAP = "${page:raw}/rolls/present"
NO_HIDES = 'label_replace(vector(0), "grade", "no hides", "", "")'

NO_ANSWER, STOP, WARNING = 100, 101, 102
STATES: Words = {
    **{
        fault.value: (f"Not inspecting: {fault.name.lower().replace('_', ' ')}", "red")
        for fault in Fault
        if Fault.NONE < fault < Fault.STORE
    },
    Fault.NONE.value: ("Inspecting", "green"),
    Fault.STORE.value: ("Inspecting, but not storing", "orange"),
    Fault.CONFIG_REFUSED.value: ("Inspecting with the last good config", "orange"),
    Fault.BLIND_COLUMN.value: ("Inspecting, with a dirty lens or dead pixels", "orange"),
    NO_ANSWER: ("No answer", "dark-red"),
    STOP: ("Stop requested", "purple"),
    WARNING: ("Defect warning", "yellow"),
}
COVERED: Bands = {None: "red", 0.99: "orange", 0.999: "green"}
LOADED: Bands = {None: "green", 0.75: "orange", 0.9: "red"}
WITHIN_LIMIT: Bands = {None: "green", 0.8: "orange", 1: "red"}


def targets(of: str) -> str:
    """Prometheus's own series for each line, which is there when the line is not."""
    return 'up{job="flawline", line="$line"}' if of else 'up{job="flawline"}'


def state(of: str) -> str:
    """A key of STATES for each line: the first of these that holds."""
    ranked = (
        f"({targets(of)} == 0) + {NO_ANSWER}",
        f"flawline_fault_code{of} and flawline_inspection_ok{of} == 0",
        f"(flawline_stop_request{of} == 1) * {STOP}",
        f"(flawline_warning{of} == 1) * {WARNING}",
        f"flawline_fault_code{of}",
    )
    return f"max by (line) ({' or '.join(f'({part})' for part in ranked)})"


def speed(of: str) -> str:
    return f"60 * max by (line) (flawline_speed_metres_per_second{of})"


def rise(counter: str, of: str, by: str = "line", over: str = RANGE) -> str:
    return f"sum by ({by}) (increase(flawline_{counter}_total{of}{over}))"


def rate(counter: str, of: str, by: str = "line") -> str:
    return f"sum by ({by}) (rate(flawline_{counter}_total{of}{STEP}))"


def coverage(of: str, over: str) -> str:
    seen, unseen = (rise(f"{part}_square_metres", of, over=over) for part in ("inspected", "not_inspected"))
    return f"{seen} / ({seen} + {unseen} > 0)"


def metres(of: str) -> str:
    """Cameras side by side see the same metres."""
    return f"max by (line) (increase(flawline_inspected_metres_total{of}{RANGE}))"


def load(of: str) -> str:
    return f"{rate('worker_busy_seconds', of)} / (sum by (line) (avg_over_time(flawline_workers{of}{STEP})) > 0)"


def latency(of: str, share: float) -> str:
    return f"histogram_quantile({share}, sum by (line, le) (rate(flawline_latency_seconds_bucket{of}{STEP})))"


def of_limit(of: str) -> str:
    return f"max by (line) (flawline_roll_points_per_100{of} / (flawline_roll_points_limit{of} > 0))"


def operator() -> Dashboard:
    panels = [
        lamps("State", state(ONE), STATES).span(12).height(6),
        figure("Speed", speed(ONE), M_PER_MIN, 1).span(6).height(6),
        caption("Article", f"flawline_article_info{ONE}", "{{article}}").span(6).height(6),
        Row("This roll"),
        figure("Length", f"flawline_roll_length_metres{ONE}", "suffix: m", 1),
        figure("Defects", f"flawline_roll_defects{ONE}"),
        figure("Points", f"flawline_roll_points{ONE}"),
        figure("Points per 100 m² or yd²", f"flawline_roll_points_per_100{ONE}", decimals=1),
        figure("Share of the points limit", of_limit(ONE), "percentunit", bands=WITHIN_LIMIT),
        figure("Inspected", f"flawline_roll_coverage_ratio{ONE}", "percentunit", 2, COVERED),
        Row("In the chosen time"),
        bars("Defects by class", f"round({rise('defects', ONE, 'label')})", "label"),
        bars(
            "Defects across the web, mm", f"round({rise('defects_across', ONE, 'lane_mm')})", "lane_mm", numbered=True
        ),
        timeline("State over time", state(ONE), STATES),
        graph("Speed over time", M_PER_MIN, {"speed": speed(ONE)}),
        graph("Defects a minute", "none", {"{{label}}": f"60 * {rate('defects', ONE, 'label')}"}).interval("1m"),
        graph(
            "Coverage",
            "percentunit",
            {
                "inspected, of what was counted": coverage(ONE, STEP),
                "the roll has a gap of unknown length": f"clamp_max(flawline_roll_unknown_gaps{ONE}, 1)",
            },
        ).max(1),
        Row("Leather"),
        bars("This roll's hides by grade", f"flawline_roll_hides{ONE} or on () {NO_HIDES}", "grade").span(24).height(6),
    ]
    return _for_one_line(_dashboard("operator", "now-1h", "5s", panels))


def maintenance() -> Dashboard:
    ok, unused = ("OK", "green"), ("None", "transparent")
    panels = [
        lamps("State", state(ONE), STATES).span(8),
        lamps(
            "PLC",
            f"flawline_plc_configured{ONE} + flawline_plc_connected{ONE}",
            {0: unused, 1: ("Silent", "red"), 2: ("Connected", "green")},
        ),
        lamps("Cameras", f"flawline_camera_up{ONE}", {0: ("Down", "red"), 1: ok}, "{{camera}}"),
        lamps("Light faults", f"flawline_light_fault{ONE}", {0: ("None", "green"), 1: ("Fault", "red")}, "{{camera}}"),
        lamps("Store", f"flawline_store_ok{ONE}", {0: ("Failing", "red"), 1: ok}),
        Row("Cameras and light"),
        graph("Lines inspected", "suffix: lines/s", {"{{camera}}": rate("lines_inspected", ONE, "camera")}),
        graph("Lines not inspected", "suffix: lines/s", {"{{reason}}": rate("lines_not_inspected", ONE, "reason")}),
        graph(
            "Area not inspected",
            "suffix: m²/min",
            {"{{reason}}": f"60 * {rate('not_inspected_square_metres', ONE, 'reason')}"},
        ),
        graph("Brightness", "percentunit", {"{{camera}}": f"flawline_brightness_ratio{ONE}"}).max(1).span(12),
        graph(
            "Gain for ageing LEDs",
            "percentunit",
            {
                "{{camera}}": f"flawline_light_gain_ratio{ONE}",
                "{{camera}}, limit": f"flawline_light_max_gain_ratio{ONE}",
            },
        ).span(12),
        Row("Latency and load"),
        graph("From capture to the PLC", "s", {"median": latency(ONE, 0.5), "99 %": latency(ONE, 0.99)}).span(6),
        graph("Oldest unjudged line", "s", {"{{camera}}": f"flawline_backlog_seconds{ONE}"}).span(6),
        graph("Load", "percentunit", {"busy": load(ONE)}).axis_soft_max(1).span(6),
        graph("Workers", "none", {"workers": f"flawline_workers{ONE}"}).decimals(0).span(6),
        Row("Models"),
        caption("Article and model", f"flawline_article_info{ONE}", "{{article}}: {{model}}").span(8),
        figure("Changes of model", f"round({rise('model_swaps', ONE)})"),
        lamps("Saved config", f"flawline_config_refused{ONE}", {0: ok, 1: ("Refused", "red")}),
        lamps("Restart", f"flawline_restart_needed{ONE}", {0: ("Not needed", "green"), 1: ("Needed", "orange")}),
        lamps("Shadow fault", f"flawline_shadow_failed{ONE}", {0: ("None", "green"), 1: ("Fault", "orange")}),
        bars("Shadow trial: who found the defect", f"round({rise('shadow_defects', ONE, 'found_by')})", "found_by"),
        graph("Lines that the shadow compares", "suffix: lines/s", {"shadow": rate("shadow_lines", ONE)}).span(12),
        Row("Restarts and disk"),
        bars("Restarts", f"round({rise('restarts', ONE, 'role')})", "role").span(8),
        graph(
            "Disk",
            "decbytes",
            {"free": f"flawline_disk_free_bytes{ONE}", "reserve": f"flawline_disk_reserve_bytes{ONE}"},
        ),
        graph(
            "Database",
            "decbytes",
            {"size": f"flawline_database_bytes{ONE}", "limit": f"flawline_database_limit_bytes{ONE}"},
        ),
    ]
    return _for_one_line(_dashboard("maintenance", "now-6h", "30s", panels))


def mill() -> Dashboard:
    columns = [
        Column("State", state(ALL), words=STATES),
        Column("Speed", speed(ALL), M_PER_MIN, 1),
        Column("Roll's share of the points limit", of_limit(ALL), "percentunit", bands=WITHIN_LIMIT),
        Column("Inspected", metres(ALL), "suffix: m"),
        Column("Coverage", coverage(ALL, RANGE), "percentunit", 2, bands=COVERED),
        Column("Unknown gaps", f"max by (line) (max_over_time(flawline_roll_unknown_gaps{ALL}{RANGE}))"),
        Column("Defects per 100 m", f"100 * {rise('defects', ALL)} / ({metres(ALL)} > 0)", decimals=1),
        Column("Stops", f"round({rise('stops', ALL)})"),
        Column("Load", load(ALL), "percentunit", bands=LOADED),
    ]
    trouble: Bands = {None: "green", 1: "red"}
    blind = f"count({targets(ALL)} unless flawline_inspection_ok == 1) or vector(0)"
    operator_view = "/d/flawline-operator?var-line=${__value.raw:percentencode}"
    panels = [
        figure("Lines", f"count({targets(ALL)})"),
        figure("Not inspecting", blind, bands=trouble),
        figure("Stop requested", "sum(flawline_stop_request)", bands=trouble),
        figure("Alerts", 'count(ALERTS{alertstate="firing"}) or vector(0)', bands=trouble),
        figure("Inspected", f"sum({metres(ALL)})", "suffix: m"),
        figure("Defects", f"round(sum({rise('defects', ALL)}))"),
        lines_table("All lines", "max by (line, article) (flawline_article_info)", columns, operator_view),
        timeline("State over time", state(ALL), STATES).height(8),
        bars("Defects by class", f"round({rise('defects', ALL, 'label')})", "label"),
        graph("Speed", M_PER_MIN, {"{{line}}": speed(ALL)}).span(12),
    ]
    return _dashboard("mill", "now-8h", "30s", panels)


def _dashboard(name: str, since: str, refresh: str, parts: Sequence[object]) -> Dashboard:
    others = DashboardLink("Dashboards").type(model.DashboardLinkType.DASHBOARDS).tags(["flawline"]).include_vars(True)
    board = Dashboard(f"Flawline {name}").uid(f"flawline-{name}").tags(["flawline"]).link(others).readonly()
    board.time(since, "now").refresh(refresh).timezone("browser").tooltip(model.DashboardCursorSync.CROSSHAIR)
    for part in parts:
        if isinstance(part, Row):
            board.with_row(part)
        elif isinstance(part, Builder):
            board.with_panel(part)
    return board


def _for_one_line(board: Dashboard) -> Dashboard:
    def variable(name: str, of: str, label: str) -> QueryVariable:
        values = QueryVariable(name).datasource(PROMETHEUS).query(f"label_values({targets(of)}, {label})")
        return values.refresh(model.VariableRefresh.ON_DASHBOARD_LOAD).sort(model.VariableSort.NATURAL_ASC)

    page = DashboardLink("Roll map").type(model.DashboardLinkType.LINK).url(ROLL_MAP).target_blank(True)
    board.with_variable(variable("line", ALL, "line").label("Line"))
    return board.with_variable(variable("page", ONE, "page").hide(model.VariableHide.HIDE_VARIABLE)).link(page)


def render() -> dict[str, str]:
    """Each dashboard's JSON, by file name."""
    files = {}
    for make in (operator, maintenance, mill):
        board = make().build()
        for number, panel in enumerate(board.panels or [], 1):
            panel.id_val = number
        tree = json.loads(JSONEncoder().encode(board), object_hook=_without_unwanted)
        files[f"{make.__name__}.json"] = json.dumps(tree, indent=1, ensure_ascii=False) + "\n"
    return files


def _without_unwanted(node: dict[str, object]) -> dict[str, object]:
    """The SDK always puts links in a menu, where nobody sees them, and writes keys that Grafana's schema lacks."""
    lacking = ("auto", "auto_min", "auto_count", "footer")
    return {key: value for key, value in node.items() if key not in lacking and value != "inControlsMenu"}


if __name__ == "__main__":
    for file_name, text in render().items():
        (FOLDER / file_name).write_text(text, encoding="utf-8")
