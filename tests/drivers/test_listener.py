import errno
import os
import socket

import pytest

from flawline_drivers.errors import SetupError
from flawline_drivers.listener import open_listener
from tests.needs import free_port


def test_it_listens_on_the_given_address_and_its_connections_send_without_delay():
    port = free_port()
    with open_listener(f"127.0.0.1:{port}") as listener, socket.create_connection(("127.0.0.1", port), 20):
        assert listener.getsockname() == ("127.0.0.1", port)
        with listener.accept()[0] as accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_an_ipv6_address_is_written_in_brackets():
    try:
        with socket.create_server(("::1", 0), family=socket.AF_INET6) as probe:
            port = probe.getsockname()[1]
    except OSError:
        pytest.skip("needs an IPv6 loopback address")
    with open_listener(f"[::1]:{port}") as listener:
        assert listener.getsockname()[:2] == ("::1", port)


def test_a_port_in_use_is_refused_with_the_remedy():
    address = f"127.0.0.1:{free_port()}"
    with open_listener(address), pytest.raises(SetupError, match=f"{address}: the port is in use") as refusal:
        open_listener(address)
    assert refusal.value.key == "listen"


def test_a_port_can_be_opened_again_as_soon_as_it_is_closed():
    port = free_port()
    with open_listener(f"127.0.0.1:{port}") as listener, socket.create_connection(("127.0.0.1", port), 20):
        listener.accept()[0].close()  # The side that closes first holds its port in TIME_WAIT.
    open_listener(f"127.0.0.1:{port}").close()


@pytest.mark.parametrize(
    ("code", "remedy"),
    [(errno.EACCES, "CAP_NET_BIND_SERVICE"), (errno.EADDRNOTAVAIL, "not an address of this machine")],
)
def test_other_failures_are_told_apart_by_their_error_number(code, remedy, monkeypatch):
    def refuse(*_, **__):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(socket, "create_server", refuse)
    with pytest.raises(SetupError, match=remedy):
        open_listener("127.0.0.1:502")
