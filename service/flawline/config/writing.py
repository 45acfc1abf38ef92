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
        return document.as_string().encode("utf-8-sig" if config_file.startswith(codecs.BOM_UTF8) else "utf-8")
    # Written back whole, a document would have its scattered tables gathered. So the new one is only appended.
    return config_file + f"\n{tomlkit.dumps({'articles': {name: keys}})}".encode()
