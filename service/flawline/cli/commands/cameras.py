"""`flawline cameras`"""

from pathlib import Path
from typing import Annotated

import typer

from flawline.cli.options import Json

app = typer.Typer()


@app.command()
def cameras(
    producer: Annotated[
        Path | None, typer.Option(metavar="FILE.cti", help="Use this producer, not those on GENICAM_GENTL64_PATH.")
    ] = None,
    features: Annotated[bool, typer.Option("--features", help="List one camera's features and their values.")] = False,
    serial: Annotated[str | None, typer.Option(help="The camera for --features, where there are several.")] = None,
    as_json: Json = False,
) -> None:
    """List the GenTL producers and the cameras that they reach."""
    from flawline.errors import LineError
    from flawline_drivers.errors import SetupError

    try:
        if features or serial:
            _list_features(producer, serial, as_json)
        else:
            _list_cameras(producer, as_json)
    except SetupError as error:
        raise LineError(f"--{error}") from error


def _list_cameras(producer: Path | None, as_json: bool) -> None:
    from dataclasses import asdict

    from flawline.cli.terminal import print_json
    from flawline_drivers.camera.genicam.producers import find_producers, list_devices
    from flawline_drivers.errors import SetupError

    failures = []
    for path in find_producers(producer):
        try:
            devices = list_devices(path)
        except SetupError as error:
            failures.append(error.message)
            continue
        if as_json:
            print_json({"producer": str(path), "cameras": [asdict(device) for device in devices]})
            continue
        print(path if devices else f"{path}\n  no camera answers; check its power, cable and address")
        for device in devices:
            print(f'  serial = "{device.serial}"  {device.vendor} {device.model} ({device.transport})')
    if failures:
        raise SetupError("producer", "\n".join(failures))


def _list_features(producer: Path | None, serial: str | None, as_json: bool) -> None:
    import json
    from contextlib import closing
    from dataclasses import asdict

    from flawline.cli.terminal import print_json
    from flawline_drivers.camera.genicam.connection import CameraConnection
    from flawline_drivers.camera.genicam.features import Features
    from flawline_drivers.camera.genicam.producers import link_errors

    with closing(CameraConnection(producer, serial)) as connection, link_errors():
        for feature in Features(connection.acquirer.remote_device.node_map).dump():
            if as_json:
                print_json(asdict(feature))
            else:
                setting = feature.name if feature.value is None else f"{feature.name} = {json.dumps(feature.value)}"
                remark = feature.allowed if feature.writable else "read only"
                print(f"{setting:<50} # {remark}" if remark else setting)
