"""The Jinja environment of the report and the page. It escapes every value."""

from datetime import datetime
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from flawline.quality.blind_areas import remedy_for
from flawline.quality.roll_map import MapWindow
from flawline.remedies import WHOLE_WIDTH

COLOURS = 10
"""The style sheet has this many for classes of defect."""


def local_time(wall_s: float) -> datetime:
    return datetime.fromtimestamp(round(wall_s)).astimezone()


@cache
def templates() -> Environment:
    """Names start at the package, as in "quality/templates/report.html"."""
    environment = Environment(
        loader=PackageLoader("flawline", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "time": lambda wall_s, form="%Y-%m-%d %H:%M": local_time(wall_s).strftime(form),
        "grouped": "{:,}".format,
        "counted": lambda count, noun: f"{count:,} {noun}{'' if count == 1 else 's'}",
        "fixed": lambda number, decimals=1: f"{number:.{decimals}f}",
        "plain": "{:g}".format,
        "percent": percent,
        "remedy": remedy_for,
        "remedies": lambda reasons: [WHOLE_WIDTH[reason] for reason in reasons if reason in WHOLE_WIDTH],
        "sentence": lambda text: text[:1].upper() + text[1:].removesuffix(".") + ".",
        "colour": lambda label, labels: f"c{labels.index(label) % COLOURS}" if label in labels else "",
    }
    environment.globals["MapWindow"] = MapWindow
    return environment


def percent(value: float | None) -> str:
    """Only all of something reads as 100 %."""
    if value is None:
        return "unknown"
    return "100 %" if value > 100 - 1e-9 else f"{min(value, 99.9):.1f} %"
