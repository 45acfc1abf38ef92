"""Starting one role alone, and the keys for doing so on another host."""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import Json, LineFile
from flawline.runtime.role_names import RoleName

app = typer.Typer()


@app.command()
def role(
    name: Annotated[RoleName, typer.Argument(metavar="ROLE", help="alarm, acquisition, worker, web or shadow.")],
    line: LineFile,
    camera: Annotated[str | None, typer.Option(help="For acquisition; the first if left out.")] = None,
    as_json: Json = False,
) -> None:
    """Run one of a line's processes, for a service manager to restart."""
    from flawline.runtime.threads import use_one_thread

    use_one_thread()
    from flawline.acquisition.devices import camera_index
    from flawline.config.last_good import running_config
    from flawline.ipc.sockets import LineAddress
    from flawline.runtime.roles import line_roles, run_alone, worker_role

    config = running_config(line)
    roles = [role for role in line_roles(config, line) if role.name == name] or [worker_role(LineAddress(config))]
    run_alone(roles[camera_index(config, camera) if name == RoleName.ACQUISITION else 0], as_json=as_json)


@app.command()
def worker(
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="The line's network.workers.")],
    keys: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Holds line.key and client.key_secret.")] = None,
) -> None:
    """Join a line on another host as a worker."""
    from flawline.runtime.threads import use_one_thread

    use_one_thread()
    from flawline.errors import LineError
    from flawline.ipc.sockets import LineAddress
    from flawline.runtime.roles import run_alone, worker_role
    from flawline_drivers.settings import Endpoint

    try:
        endpoint = Endpoint.parse(address)
    except ValueError as error:
        raise LineError(f"{address}: {error}.") from error
    if keys is None and not endpoint.is_loopback:
        raise LineError(f"{address}: ZeroMQ off loopback needs CURVE. Copy the line's keys here, and give --keys.")
    run_alone(worker_role(LineAddress(address=address, keys=keys)))


@app.command()
def keys(folder: Annotated[Path, typer.Argument(metavar="FOLDER")]) -> None:
    """Make the keys that protect ZeroMQ between hosts."""
    from flawline.ipc.sockets import make_keys

    make_keys(folder)
    print(f'Set keys = "{folder}" under [network]. Copy line.key and client.key_secret to each host that joins.')
