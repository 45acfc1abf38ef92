"""The few kinds of panel that the dashboards use, in one style."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from grafana_foundation_sdk.builders import barchart, common, dashboard, prometheus, stat, statetimeline, table
from grafana_foundation_sdk.builders import timeseries as graphs
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models.dashboard import (
    DataTransformerConfig,
    DynamicConfigValue,
    FieldColorModeId,
    Threshold,
    ThresholdsMode,
    ValueMap,
    ValueMappingResult,
)
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

PROMETHEUS = styles.DataSourceRef(type_val="prometheus", uid="flawline-prometheus")

Words = Mapping[int, tuple[str, str]]
"""The text and colour of each value."""
Bands = Mapping[float | None, str]
"""The colour from each value upwards; None is the lowest."""
PLAIN: Bands = {None: "text"}


class Column(NamedTuple):
    title: str
    query: str
    unit: str = "none"
    decimals: int = 0
    words: Words | None = None
    bands: Bands = PLAIN


def figure(title: str, query: str, unit: str = "none", decimals: int = 0, bands: Bands = PLAIN) -> stat.Panel:
    """The present value. It is an instant query, so a line that has gone silent shows no stale figure."""
    return (
        _placed(stat.Panel(), title, 4, 4)
        .with_target(_query(query).instant())
        .unit(unit)
        .decimals(decimals)
        .thresholds(_thresholds(bands))
        .no_value("–")
        .graph_mode(styles.BigValueGraphMode.NONE)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def lamps(title: str, query: str, words: Words, legend: str = "") -> stat.Panel:
    """A coloured field for each series."""
    return (
        figure(title, query)
        .targets([_query(query, legend).instant()])
        .mappings([_mapping(words)])
        .color_mode(styles.BigValueColorMode.BACKGROUND)
        .text_mode(styles.BigValueTextMode.VALUE_AND_NAME if legend else styles.BigValueTextMode.VALUE)
    )


def caption(title: str, query: str, legend: str) -> stat.Panel:
    """The text of a series' labels."""
    return figure(title, query).targets([_query(query, legend).instant()]).text_mode(styles.BigValueTextMode.NAME)


def graph(title: str, unit: str, queries: Mapping[str, str]) -> graphs.Panel:
    """A curve for each series of each query, which is keyed by its legend."""
    return (
        _placed(graphs.Panel(), title, 8, 8)
        .targets([_query(query, legend, n).range() for n, (legend, query) in enumerate(queries.items())])
        .unit(unit)
        .axis_soft_min(0)
        .fill_opacity(10)
        .show_points(styles.VisibilityMode.NEVER)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.PALETTE_CLASSIC))
        .legend(_legend(shown=True))
    )


def bars(title: str, query: str, label: str, *, numbered: bool = False) -> barchart.Panel:
    """A bar for each value of the label, in alphabetical or numerical order."""

    def convert(kind: str) -> DataTransformerConfig:
        return _transform("convertFieldType", conversions=[{"targetField": label, "destinationType": kind}])

    order = _transform("sortBy", sort=[{"field": label}])
    return (
        _placed(barchart.Panel(), title, 12, 8)
        .with_target(_query(query).instant().format(PromQueryFormat.TABLE))
        .transformations([convert("number"), order, convert("string")] if numbered else [order])
        .x_field(label)
        .decimals(0)
        .min(0)
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.FIXED).fixed_color("blue"))
        .legend(_legend(shown=False))
    )


def timeline(title: str, query: str, words: Words) -> statetimeline.Panel:
    return (
        _placed(statetimeline.Panel(), title, 24, 4)
        .with_target(_query(query, "{{line}}").range())
        .mappings([_mapping(words)])
        # Under the default scheme, by thresholds, Grafana would merge all states into one band.
        .color_scheme(dashboard.FieldColor().mode(FieldColorModeId.FIXED).fixed_color("gray"))
        .merge_values(True)
        .legend(_legend(shown=False))
    )


def lines_table(title: str, articles: str, columns: list[Column], link: str) -> table.Panel:
    """A row for each line, with its article and the columns' values. Its name leads to the link."""
    queries = [*(column.query for column in columns), articles]
    *values, unused = (f"Value #{_ref(n)}" for n in range(len(queries)))
    names = {"line": "Line", "article": "Article"} | {v: c.title for v, c in zip(values, columns, strict=True)}
    arrangement = {
        "excludeByName": {"Time": True, unused: True},
        "indexByName": {name: place for place, name in enumerate(names)},
        "renameByName": names,
    }
    panel = (
        _placed(table.Panel(), title, 24, 10)
        .targets([_query(query, "", n).instant().format(PromQueryFormat.TABLE) for n, query in enumerate(queries)])
        .transformations([_transform("merge"), _transform("organize", **arrangement)])
        .sort_by([common.TableSortByFieldState().display_name("Line")])
        .no_value("–")
        .override_by_name("Line", [DynamicConfigValue("links", [{"title": "Open the line", "url": link}])])
    )
    for column in columns:
        style = {
            "unit": column.unit,
            "decimals": column.decimals,
            "mappings": [_mapping(column.words)] if column.words else [],
            "thresholds": _thresholds(column.bands).build(),
            "custom.cellOptions": {"type": "color-background" if column.words else "color-text"},
        }
        panel.override_by_name(column.title, [DynamicConfigValue(key, value) for key, value in style.items()])
    return panel


def _placed[PanelT: (stat.Panel, graphs.Panel, barchart.Panel, statetimeline.Panel, table.Panel)](
    panel: PanelT, title: str, span: int, height: int
) -> PanelT:
    return panel.title(title).datasource(PROMETHEUS).span(span).height(height)


def _ref(place: int) -> str:
    return chr(ord("A") + place)


def _query(expression: str, legend: str = "", place: int = 0) -> prometheus.Dataquery:
    return prometheus.Dataquery().expr(expression).legend_format(legend or "__auto").ref_id(_ref(place))


def _transform(name: str, **options: Any) -> DataTransformerConfig:
    return DataTransformerConfig(name, options=options)


def _mapping(words: Words) -> ValueMap:
    return ValueMap({str(value): ValueMappingResult(text, colour) for value, (text, colour) in words.items()})


def _thresholds(bands: Bands) -> dashboard.ThresholdsConfig:
    steps = [Threshold(value, colour) for value, colour in bands.items()]
    return dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps)


def _legend(*, shown: bool) -> common.VizLegendOptions:
    options = common.VizLegendOptions().display_mode(styles.LegendDisplayMode.LIST)
    return options.placement(styles.LegendPlacement.BOTTOM).show_legend(shown)
