"""Opening a TCP port, for a PLC server or the page."""

import errno
import socket

from flawline_drivers.errors import SetupError
from flawline_drivers.settings import Endpoint


def open_listener(address: str) -> socket.socket:
    """Returns a socket that listens on "host:port". Raises SetupError, with the remedy, if it cannot."""
    host, port = Endpoint.parse(address)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        advice = {
            errno.EADDRINUSE: "the port is in use. Stop the program that has it, or choose another port",
            errno.EACCES: "ports below 1024 need the CAP_NET_BIND_SERVICE capability. Grant it, or choose another port",
        }.get(error.errno or 0, "that is not an address of this machine. Give one of its own, or 0.0.0.0 for all")
        raise SetupError("listen", f"cannot listen on {address}: {advice}.") from error
    # asyncio turns Nagle's algorithm off only on sockets made with IPPROTO_TCP; accepted ones inherit this.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
