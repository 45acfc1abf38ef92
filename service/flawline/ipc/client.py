"""Talking to a running line from outside its processes."""

import socket
import time

from flawline.config import LineConfig
from flawline.errors import LineError
from flawline.ipc import sockets
from flawline.ipc.messages import Command, Message, ModelFileRequest, Request, Snapshot
from flawline.ipc.sockets import Inbox, LineAddress


class LineUnreachable(LineError):
    """The alarm process did not answer."""


def ask(config: LineConfig, command: Command | None = None, timeout_s: float = 2.0) -> Snapshot:
    """The line's state after the command. Raises LineError if the command was refused."""
    snapshot, _ = _exchange(LineAddress(config), Request(time.monotonic() + timeout_s, command), timeout_s)
    assert isinstance(snapshot, Snapshot)
    if snapshot.error:
        raise LineError(snapshot.error)
    return snapshot


def is_running(config: LineConfig) -> bool:
    """Asking it would take a timeout, and a busy line could miss that."""
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(LineAddress(config).to_alarm().replace("ipc://@", "\0")) == 0


def fetch_model(line_address: LineAddress, digest: str) -> bytes:
    _, data = _exchange(line_address, ModelFileRequest(digest), 30.0)
    if not data:
        raise LineUnreachable("The line no longer has that model.")
    return bytes(data)


def _exchange(line_address: LineAddress, message: Message, timeout_s: float) -> tuple[Message, bytes | memoryview]:
    with sockets.connect(line_address, line_address.to_alarm()) as link:
        sockets.send(link, message)
        link.poll(int(timeout_s * 1000))
        for _, answer, payload in Inbox(link).take(1):
            return answer, payload
    raise LineUnreachable("The line does not answer. Start it with `flawline run`, and use its user's account or root.")
