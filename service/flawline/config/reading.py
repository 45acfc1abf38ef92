"""From a TOML file to a LineConfig, or to one message that names the file, the key and the remedy."""

import difflib
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from flawline.config.tables import LineConfig
from flawline.errors import LineError

MAX_BYTES = 1 << 20

_RESTART_TABLES = ("line", "cameras", "lights", "plc", "mqtt", "http", "network", "storage")
_RESTART_INSPECTION_KEYS = ("workers", "strip_lines", "max_wait_s")


def load_config(path: Path) -> LineConfig:
    return parse_config(read_config_text(path), path)


def read_config_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise LineError(f"{path}: a line config has at most 1 MiB. Check that this is one.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LineError(f"{path}: {error.strerror}. Check the path, or write one with `flawline init`.") from error
    except UnicodeDecodeError as error:
        raise LineError(f"{path}: this is not UTF-8 text. Save it again with the encoding UTF-8.") from error


def parse_config(text: str, path: Path) -> LineConfig:
    try:
        tables = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise LineError(
            f"{path}: this is not valid TOML: {error}. Text needs straight quotes, "
            "numbers need a decimal point and no unit, and paths need /."
        ) from error
    try:
        return LineConfig.model_validate(tables, context={"folder": path.absolute().parent})
    except ValidationError as error:
        # A misspelt key is also a missing one; the misspelling is the better message.
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise LineError(_explain(first, tables, text, path)) from error


def restart_keys(running: LineConfig, saved: LineConfig) -> list[str]:
    """The keys that differ and that only a restart applies."""
    old, new = (
        config.model_dump(include={**dict.fromkeys(_RESTART_TABLES, True), "inspection": set(_RESTART_INSPECTION_KEYS)})
        for config in (running, saved)
    )
    return list(_differences(old, new, ""))


def _differences(old: Any, new: Any, key: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif isinstance(old, tuple) and isinstance(new, tuple) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _differences(*pair, f"{key}[{index}]")
    elif old != new:
        yield key


def _explain(error: ErrorDetails, tables: dict[str, Any], text: str, path: Path) -> str:
    key = _key_in_file(error, tables)
    name = key.rpartition(".")[2]
    lines = [n for n, line in enumerate(text.splitlines(), 1) if re.match(rf"\s*\[*{re.escape(name)}\s*[=\]]", line)]
    place = f"{path}, line {lines[0]}" if len(lines) == 1 else str(path)
    match error["type"]:
        case "extra_forbidden":
            close = difflib.get_close_matches(name.lower(), _known_keys() - {name}, n=1)
            hint = f"Did you mean '{close[0]}'?" if close else "Remove it; docs/config.md lists the keys."
            remedy = f"unknown key. {hint}"
        case "missing":
            place, remedy = str(path), "this key is required. Add it."
        case "union_tag_not_found":
            remedy = "the key 'driver' is required. Add it."
        case "union_tag_invalid":
            key += ".driver"
            remedy = f"there is no driver '{error['ctx']['tag']}'. Use one of {error['ctx']['expected_tags']}."
        case "tuple_type" if isinstance(error["input"], dict):
            remedy = f"this is a list of tables. Write [[{key}]], with double brackets."
        case "value_error":
            remedy = f"{error['ctx']['error']}."
        case _:
            remedy = f"{error['msg'].replace('Input', 'this')}, but is {error['input']!r:.60}."
    return ": ".join(part for part in (place, key, remedy) if part)


def _key_in_file(error: ErrorDetails, node: Any) -> str:
    """The error's place without the driver names that pydantic puts in."""
    key = ""
    for depth, part in enumerate(error["loc"], 1):
        if isinstance(part, int) and isinstance(node, list) and part < len(node):
            key, node = f"{key}[{part}]", node[part]
        elif isinstance(node, dict) and (part in node or (depth == len(error["loc"]) and error["type"] == "missing")):
            key, node = f"{key}.{part}", node.get(part)
    return key.lstrip(".")


def _known_keys() -> set[str]:
    schema = LineConfig.model_json_schema()
    return {key for table in (schema, *schema["$defs"].values()) for key in table.get("properties", ())}
