"""The line's ZeroMQ sockets: where they are, who may connect, and reading messages from them."""

import logging
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import zmq
import zmq.auth

from flawline.config import LineConfig
from flawline.errors import LineError, already_running
from flawline.ipc.messages import MAX_HEADER_BYTES, MAX_STRIP_BYTES, BadMessage, Message, decode, encode
from flawline_drivers.settings import Endpoint
from flawline_models.core.strips import Pixels
from flawline_models.model_file import digest

Socket = zmq.Socket[bytes]
_READABLE = int(zmq.POLLIN)
log = logging.getLogger(__name__)


def local_address(config: LineConfig, name: str) -> str:
    """An abstract Unix socket: it needs no writable disk, and vanishes with its process."""
    return f"ipc://@flawline-{digest(bytes(config.line.data_dir.resolve()))}-{name}"


def tcp_address(address: str, offset: int = 0) -> str:
    host, port = Endpoint.parse(address)
    host = "127.0.0.1" if host == "localhost" else f"[{host}]" if ":" in host else host
    return f"tcp://{host}:{port + offset}"


@dataclass(frozen=True)
class LineAddress:
    """The way to a line: through this machine's own sockets, or over TCP."""

    config: LineConfig | None = None
    address: str = ""
    keys: Path | None = None

    def to_alarm(self) -> str:
        return local_address(self.config, "alarm") if self.config else tcp_address(self.address)

    def to_strips(self, camera: int) -> str:
        return local_address(self.config, f"strips-{camera}") if self.config else tcp_address(self.address, 1 + camera)


def new_socket(kind: int, max_bytes: int = MAX_HEADER_BYTES) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.maxmsgsize = max_bytes
    return socket


def bind(kind: int, config: LineConfig, name: str, key: str = "", offset: int = 0, *, queue: int = 1000) -> Socket:
    """A socket for this user and root on this machine, and on the TCP address in `network.KEY` if that is set."""
    socket = new_socket(kind)
    socket.sndhwm = queue
    if kind == zmq.ROUTER:
        socket.router_mandatory = socket.router_handover = True
    for user in {os.getuid(), 0}:
        socket.set(zmq.IPC_FILTER_UID, struct.unpack("i", struct.pack("I", user))[0])
    try:
        socket.bind(local_address(config, name))
    except zmq.ZMQError as error:
        raise already_running(config.line.data_dir) from error
    if address := key and getattr(config.network, key):
        if config.network.keys:
            socket.curve_publickey, socket.curve_secretkey = read_key_pair(config.network.keys, "line")
            socket.curve_server = True
            _admit_clients(config.network.keys)
        _watch_link(socket, address)
        try:
            socket.bind(tcp_address(address, offset))
        except zmq.ZMQError as error:
            where = tcp_address(address, offset)
            raise LineError(
                f"network.{key}: cannot listen on {where}: {zmq.strerror(error.errno or 0)}. Choose another."
            ) from error
    return socket


def connect(line_address: LineAddress, address: str, identity: str = "", *, queue: int = 1000) -> Socket:
    socket = new_socket(zmq.DEALER, MAX_STRIP_BYTES)
    socket.sndhwm = queue
    socket.reconnect_ivl = 50
    if identity:
        socket.identity = identity.encode()
    if line_address.address:
        _watch_link(socket, line_address.address)
    if line_address.keys:
        socket.curve_publickey, socket.curve_secretkey = read_key_pair(line_address.keys, "client")
        socket.curve_serverkey = _read_key(line_address.keys / "line.key")[0]
    socket.connect(address)
    return socket


def send(socket: Socket, message: Message, to: bytes | None = None, payload: bytes | Pixels | None = None) -> bool:
    """False if the peer is absent or its queue is full. It never waits."""
    frames: list[Any] = [frame for frame in (to, encode(message), payload) if frame is not None]
    try:
        socket.send_multipart(frames, zmq.NOBLOCK, copy=payload is None)
    except zmq.ZMQError as error:
        if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
            raise
        return False
    return True


class Inbox:
    """Reads what has come to a socket, and counts what is malformed instead of failing on it."""

    def __init__(self, socket: Socket) -> None:
        self.socket = socket
        self.refused = 0
        self._routed = socket.type == zmq.ROUTER

    def take(self, most: int = 200) -> Iterator[tuple[bytes, Message, bytes | memoryview]]:
        """The sender, header and raw frame of each waiting message."""
        for _ in range(most):
            if not self.socket.get(zmq.EVENTS) & _READABLE:  # type: ignore[operator]
                return
            frames = [frame.buffer for frame in self.socket.recv_multipart(copy=False)]
            sender = bytes(frames.pop(0)) if self._routed else b""
            try:
                message, payload = decode(frames)
            except BadMessage as error:
                self.refuse(error)
            else:
                yield sender, message, payload

    def refuse(self, why: object) -> None:
        self.refused += 1
        if self.refused.bit_count() == 1:
            log.warning("Refused a malformed message (%d so far): %.200s", self.refused, why)


def make_keys(folder: Path) -> None:
    if any(folder.glob("*.key*")):
        raise LineError(f"{folder}: this folder already holds keys. Choose another, or delete them first.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("line", "client"):
        (folder / f"{name}.key_secret").touch(0o600)
        zmq.auth.create_certificates(folder, name)


def read_key_pair(folder: Path, name: str) -> tuple[bytes, bytes]:
    public, secret = _read_key(folder / f"{name}.key_secret")
    if secret is None:
        raise LineError(f"{folder / name}.key_secret: this file has no secret key. Make keys with `flawline keys`.")
    return public, secret


def _read_key(file: Path) -> tuple[bytes, bytes | None]:
    try:
        return zmq.auth.load_certificate(file)
    except (OSError, ValueError, IndexError) as error:
        raise LineError(f"{file}: this key is missing or damaged. Make keys with `flawline keys`.") from error


@cache
def _admit_clients(keys: Path) -> object:
    """Without an authenticator, CURVE would encrypt but admit anyone who knows the line's public key."""
    from zmq.auth.thread import ThreadAuthenticator

    authenticator = ThreadAuthenticator(zmq.Context.instance())
    authenticator.start()
    authenticator.configure_curve(location=keys)
    return authenticator


def _watch_link(socket: Socket, address: str) -> None:
    """TCP alone would take minutes to notice a cut cable."""
    socket.ipv6 = ":" in Endpoint.parse(address).host
    socket.heartbeat_ivl, socket.heartbeat_timeout, socket.connect_timeout = 1000, 5000, 2000
