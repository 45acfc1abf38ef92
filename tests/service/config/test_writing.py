import tomllib

import pytest

from flawline.config.writing import add_article

KEYS = {"detector": "models/new.flawline", "light": {"axial": 45}}


@pytest.mark.parametrize("name", ["tweed", 'blue "twill" 斜纹.2]'])
@pytest.mark.parametrize(
    "before",
    [
        "",
        "[line]\nname = 'a'  # and no line break",
        "[articles.old]\nnumber = 1\n\n# The PLC\n[plc]\ndriver = 'modbus'\n",
        "[[cameras]]\n[articles.old]\n[[cameras]]\n",
        "[articles]\nold = { number = 1 }\n",
        "articles.old.number = 1\n[line]\n",
        "articles = { old = { number = 1 } }\n",
        "\ufeff# Saved by Notepad\r\n[articles.old]\r\nnumber = 1\r\n",
    ],
)
def test_an_article_is_added_to_any_layout_and_the_rest_stays(before, name):
    after = add_article(before.encode(), name, KEYS).decode()
    expected = tomllib.loads(before.removeprefix("\ufeff"))
    expected.setdefault("articles", {})[name] = KEYS
    assert tomllib.loads(after.removeprefix("\ufeff")) == expected
    assert after.startswith(before.removesuffix(" }\n"))
