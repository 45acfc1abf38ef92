"""Commands to a running line."""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import Json, LineFile

app = typer.Typer()


@app.command()
def status(line: LineFile, as_json: Json = False) -> None:
    """Show what a running line is doing."""
    from flawline.config.last_good import running_config
    from flawline.ipc.client import ask
    from flawline_drivers.plc.base import Fault

    now = ask(running_config(line))
    if as_json:
        print(now.to_json().decode())
        return
    shadow = "{lines} lines compared: {agreed} defects agreed, {live} only live, {shadow} only shadow".format_map(
        now.shadow
    )
    rows = {
        "Inspection": "OK" if now.inspection_ok else f"NOT OK: {now.fault_text}",
        "Warning": now.fault_text if now.fault is Fault.BLIND_COLUMN else "",
        "Stop request": now.stop_reason,
        "Article": now.model_set and f"{now.article}, model {now.model_set.model}",
        "Roll": f"{now.roll_name} (id {now.roll_id}): {now.position_mm / 1000:.2f} m, {now.roll_defects} defects",
        **{
            f"Camera {name}": ", ".join(
                [f"{camera.speed_mm_s * 0.06:.1f} m/min", *(f"{n} lines {why}" for why, n in camera.lines.items())]
            )
            for name, camera in now.cameras.items()
        },
        "Workers": str(len(now.workers)),
        "Shadow": now.shadow_model_set and (now.shadow_error or shadow),
        "Refused": now.config_error,
        "Need a restart": ", ".join(now.restart_keys),
        "Store": now.store_error,
        "Loss": now.loss,
    }
    print(*(f"{name + ':':16}{text}" for name, text in rows.items() if text), sep="\n")


@app.command()
def acknowledge(line: LineFile) -> None:
    """Clear the stop request and the warning."""
    from flawline.config.last_good import running_config
    from flawline.ipc.client import ask
    from flawline.ipc.messages import Acknowledge

    config = running_config(line)
    seen = ask(config)
    now = ask(config, Acknowledge(seen.stop_number, seen.loss))
    print("Acknowledged.", *filter(None, (seen.stop_reason, seen.loss)), sep="\n")
    if now.stop_reason:
        print(f"A new stop request has come since: {now.stop_reason}")


@app.command("new-roll")
def new_roll(
    line: LineFile,
    name: Annotated[str, typer.Argument(help="The date and time if left out.")] = "",
    lot: Annotated[str, typer.Option(help="The yarn or dye lot.")] = "",
    order: Annotated[str, typer.Option(help="The order that it is made for.")] = "",
    operator: Annotated[str, typer.Option(help="Who runs the machine.")] = "",
    shift: Annotated[str, typer.Option(help="From the config's timetable if left out.")] = "",
) -> None:
    """End the present roll and begin the next."""
    from flawline.config.last_good import running_config
    from flawline.ipc.client import ask
    from flawline.ipc.messages import NewRoll
    from flawline.quality.changes import clean_text

    details = {"name": name, "lot": lot, "order": order, "operator": operator, "shift": shift}
    now = ask(running_config(line), NewRoll(**{key: clean_text(key, text) for key, text in details.items()}))
    print(f"Roll {now.roll_name} (id {now.roll_id}) has begun.")


@app.command()
def article(line: LineFile, name: str) -> None:
    """Switch a running line to another article."""
    import time

    from flawline.config.last_good import running_config
    from flawline.errors import LineError
    from flawline.ipc.client import ask
    from flawline.ipc.messages import ChooseArticle

    config = running_config(line)
    now = ask(config, ChooseArticle(name))
    while now.switching_to:
        time.sleep(0.1)
        now = ask(config)
    if now.article != name:
        raise LineError(f"Article '{now.article}' keeps running. {now.config_error}")
    print(f"Article '{name}' is running.")


@app.command()
def backup(line: LineFile, target: Annotated[Path, typer.Argument(metavar="FILE")]) -> None:
    """Copy the roll database, safely also while the line runs."""
    from flawline.config.last_good import running_config
    from flawline.store.database import back_up

    back_up(running_config(line).line.data_dir, target)
    print(f"Wrote {target}.")
