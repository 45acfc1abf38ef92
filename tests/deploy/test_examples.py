import pytest

from flawline.config import load_config
from flawline.config.setup import named_models
from tests.needs import ROOT

EXAMPLES = ROOT / "deploy/examples"


@pytest.mark.parametrize("name", ["loom", "finishing-line", "leather-line"])
def test_an_example_is_a_whole_line(name):
    config = load_config(EXAMPLES / f"{name}.toml")
    assert config.plc
    assert config.catalogue
    assert all(article.detector for article in config.catalogue.values())
    assert {file.parent for _, _, file in named_models(config)} == {EXAMPLES}


def test_only_the_loom_stops_its_machine():
    def stops(file):
        return any(rule.action == "stop" for a in load_config(file).catalogue.values() for rule in a.rules)

    assert {file.stem for file in EXAMPLES.glob("*.toml") if stops(file)} == {"loom"}
