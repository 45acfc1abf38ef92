"""The manual against the product."""

import re
from pathlib import Path

import pytest

from flawline.config import LineConfig
from flawline.config.articles import DEFAULT_RULES
from flawline.config.reading import parse_config
from tests.needs import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"


def test_every_config_key_is_in_the_manual():
    """A key counts where it is set in a TOML example, or stands alone in a code span."""
    text = "\n".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    examples = "\n".join(re.findall(r"```toml\n(.*?)```", text, re.DOTALL))
    shown = {*re.findall(r"`(?:\w+\.)*(\w+)(?: = [^`]*)?`", text), *re.findall(r"(\w+) = ", examples)}
    tables = LineConfig.model_json_schema()["$defs"].values()
    assert not {key for table in tables for key in table.get("properties", ())} - shown


def test_the_config_pages_examples_are_valid_and_show_the_default_rules():
    smallest, articles, rules, *others = re.findall(
        r"```toml\n(.*?)```", (ROOT / "docs/config.md").read_text("utf-8"), re.DOTALL
    )
    assert parse_config(smallest + rules + "".join(others), Path("line.toml")).rules == DEFAULT_RULES
    segments = '[{ name = "low", channel = 1, angle_deg = 60 }, { name = "top", channel = 2, angle_deg = 0 }]'
    light = f'[[lights]]\ndriver = "simulated"\nsegments = {segments}\n'
    assert parse_config(smallest.partition("[inspection]")[0] + light + articles, Path("line.toml")).articles
