"""`flawline init` and `flawline schema`"""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def init(line: Annotated[Path, typer.Argument(metavar="LINE.toml")] = Path("line.toml")) -> None:
    """Write a commented line config, and its JSON Schema for editors."""
    from importlib.resources import files

    from flawline.errors import LineError

    if line.exists():
        raise LineError(f"{line}: this exists already. Give another file name.")
    line.parent.mkdir(parents=True, exist_ok=True)
    line.write_bytes((files("flawline.config") / "template.toml").read_bytes())
    line.with_name("line.schema.json").write_text(_schema(), "utf-8")
    print(f"Wrote {line} and line.schema.json. Next:")
    print(f"  flawline record {line} -o good --metres 1")
    print(f"  flawline teach good -o {line.with_name('article.flawline')}")
    print(f"  flawline run {line}")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a line config."""
    print(_schema())


def _schema() -> str:
    import json

    from flawline.config import LineConfig

    return json.dumps(LineConfig.model_json_schema(), indent=1)
