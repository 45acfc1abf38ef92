"""The config of a line that a command runs for a moment: the demo's, or the speed test's."""

import socket
from collections.abc import Mapping
from pathlib import Path

import tomlkit


def write_config(
    path: Path,
    name: str,
    camera: Mapping[str, object],
    inspection: Mapping[str, object],
    ports: tuple[int, int] = (0, 0),
) -> tuple[int, int]:
    """Gives the ports of Modbus and of the page: those asked for if they are free, or else any."""
    with _probe(ports[0]) as plc, _probe(ports[1]) as http:
        plc_port, http_port = plc.getsockname()[1], http.getsockname()[1]
    tables = {
        "line": {"name": name},
        "cameras": [camera],
        "inspection": inspection,
        "plc": {"driver": "modbus", "listen": f"127.0.0.1:{plc_port}"},
        "http": {"listen": f"127.0.0.1:{http_port}"},
    }
    path.write_text(tomlkit.dumps(tables), "utf-8")
    return plc_port, http_port


def _probe(port: int) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError:
        return socket.create_server(("127.0.0.1", 0))
