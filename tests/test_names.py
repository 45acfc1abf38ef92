"""A search for a class's name finds one thing."""

import ast
from collections import defaultdict

from tests.needs import ROOT


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for package in ("service", "drivers", "models"):
        for file in (ROOT / package).rglob("*.py"):
            for node in ast.walk(ast.parse(file.read_bytes())):
                if isinstance(node, ast.ClassDef):
                    files[node.name.lstrip("_")].append(str(file.relative_to(ROOT)))
    assert files["Line"] == ["service/flawline/alarm/line.py"]
    assert not {name: found for name, found in files.items() if len(found) > 1}
