"""Writing TOML for a line config. An edit leaves the user's comments and layout as they are."""

import codecs
from collections.abc import Mapping

import tomlkit
from tomlkit.items import InlineTable


def inline_table(keys: Mapping[str, object]) -> InlineTable:
    table = tomlkit.inline_table()
    table.update(keys)
    return table


def add_article(config_file: bytes, name: str, keys: Mapping[str, object]) -> bytes:
    """The content of a valid config file, with one more article."""
    document = tomlkit.parse(config_file.decode("utf-8-sig"))
    if isinstance(articles := document.get("articles"), InlineTable):
        articles[name] = inline_table(keys)
    else:
        # Added as a table of its own, it goes to the file's end, and parts no comment from the table below it.
        articles = tomlkit.table(is_super_table=True)
        articles[name] = keys
        document.append("articles", articles)
    return document.as_string().encode("utf-8-sig" if config_file.startswith(codecs.BOM_UTF8) else "utf-8")
