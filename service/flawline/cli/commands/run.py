"""`flawline run` and `flawline check`"""

import typer

from flawline.cli.options import Json, LineFile

app = typer.Typer()


@app.command()
def run(line: LineFile, as_json: Json = False) -> None:
    """Run a line until its source ends, or until Ctrl-C."""
    from flawline.runtime.threads import use_one_thread

    use_one_thread()
    from flawline.config.last_good import running_config
    from flawline.runtime.supervisor import Supervisor

    Supervisor(running_config(line), line, as_json=as_json).run()


@app.command()
def check(line: LineFile) -> None:
    """Check a line's config, models and devices."""
    from flawline.cli.checks import check_line

    for finding in check_line(line):
        print(finding, flush=True)
