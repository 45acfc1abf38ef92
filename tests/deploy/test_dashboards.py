import json
import subprocess
from itertools import combinations
from pathlib import Path

import pytest

from deploy.grafana import generate
from flawline_drivers.plc.base import Fault
from tests.needs import ROOT, need, need_program

SCHEMA = Path(__file__).with_name("grafana_schema")
FILES = {file.name: file.read_text("utf-8") for file in generate.FOLDER.iterdir()}


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # Grafana 12 provisions the first format.
def test_the_json_is_what_the_generator_writes():
    assert generate.render() == FILES, "run `python -m deploy.grafana.generate`"


def test_every_fault_has_its_words():
    assert set(Fault) <= generate.STATES.keys()


@pytest.mark.parametrize("name", FILES)
def test_panels_fill_the_width_and_do_not_overlap(name):
    def cells(x, y, w, h):
        return {(column, row) for column in range(x, x + w) for row in range(y, y + h)}

    areas = [cells(**panel["gridPos"]) for panel in json.loads(FILES[name])["panels"]]
    assert not any(one & other for one, other in combinations(areas, 2))
    whole = set().union(*areas)
    assert whole == cells(0, 0, 24, len(whole) // 24)


def test_the_json_has_grafanas_own_types(tmp_path):
    need((SCHEMA / "node_modules").is_dir(), f"needs `npm install` in {SCHEMA.relative_to(ROOT)}")
    version = json.loads((SCHEMA / "package.json").read_text())["dependencies"]["@grafana/schema"]
    assert f"image: grafana/grafana:{version}\n" in (ROOT / "docker-compose.yml").read_text()
    types = SCHEMA / "node_modules/@grafana/schema/dist/types"
    lines = [
        f'import type {{ Dashboard }} from "{types}/index";',
        # JSON has the value of an enum's member, and Grafana fills in what is left out.
        "type Json<T> = T extends string ? `${T}` : T extends number ? number : T extends (infer E)[] ? Json<E>[]",
        "  : T extends object ? { [K in keyof T]?: Json<T[K]> } : T;",
    ]
    for text in FILES.values():
        lines.append(f"({text}) satisfies Json<Dashboard>;")
        for panel in (panel for panel in json.loads(text)["panels"] if panel["type"] != "row"):
            module = f'import("{types}/raw/composable/{panel["type"].replace("-", "")}/panelcfg/x/types.gen")'
            parts = {"Options": panel.get("options"), "FieldConfig": panel["fieldConfig"]["defaults"].get("custom")}
            lines += [f"({json.dumps(part)}) satisfies Json<{module}.{kind}>;" for kind, part in parts.items() if part]
    (tmp_path / "dashboards.ts").write_text("\n".join(lines), "utf-8")
    compiler = [need_program("node"), SCHEMA / "node_modules/typescript/bin/tsc"]
    options = ["--noEmit", "--strict", "--skipLibCheck", "--lib", "es2020"]
    result = subprocess.run([*compiler, *options, "dashboards.ts"], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
