import random
import socket
import struct
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest
from pydantic import ValidationError

from flawline_drivers.errors import SetupError
from flawline_drivers.plc import open_plc
from flawline_drivers.plc.base import Fault
from tests.drivers.plc.helpers import RUNNING, FakeAlarm, box, mbpoll, plc_settings, wait_for
from tests.needs import free_port


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def alarm(port):
    with FakeAlarm(driver="modbus", listen=f"127.0.0.1:{port}") as alarm:
        yield alarm


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=20)


def frame(pdu):
    return struct.pack(">HHHB", 7, 0, len(pdu) + 1, 1) + pdu


def ask(client, pdu):
    client.sendall(frame(pdu))
    return client.recv(300)[7:]


def is_closed(client):
    with suppress(ConnectionResetError):
        return client.recv(300) == b""
    return True


def test_mbpoll_reads_the_same_map_from_every_table_and_unit(alarm, port):
    alarm.outputs = replace(RUNNING, stop_request=True)
    alarm.plc.report(box(1))
    alarm.settle()
    for table, unit in [(3, 1), (4, 17), (4, 255)]:
        registers = mbpoll(port, table, 0, count=125, unit=unit)
        assert registers[1:6] == [1, 0, 1, 0, 1]
        assert registers[7:9] == [Fault.NONE, 3]
        assert registers[20:22] + registers[32:33] == [1, 4, 275]
    for table in (0, 1):
        assert mbpoll(port, table, 1, count=5) == [1, 0, 1, 0, 1]
    assert mbpoll(port, "4:int", 10, count=2) == [1234567, 70000]
    assert mbpoll(port, "3:int", 22, count=5) == [100001, 8125, 200010, 32, 410]
    wait_for(lambda: alarm.inputs.connected)


def test_a_hung_service_reads_as_a_fault_and_keeps_its_stop(alarm, port):
    alarm.outputs = replace(RUNNING, stop_request=True)
    first = mbpoll(port, 4, 0)
    wait_for(lambda: mbpoll(port, 4, 0) > first)
    alarm.settle()
    alarm.hung = True
    wait_for(lambda: mbpoll(port, 4, 7) == [Fault.SERVICE])
    assert mbpoll(port, 4, 1, count=3) == [0, 0, 1]
    assert mbpoll(port, 4, 0) == mbpoll(port, 4, 0)


def test_one_off_writes_are_commands(alarm, port):
    mbpoll(port, 4, 60, write=[1])
    mbpoll(port, 0, 61, write=[1])
    mbpoll(port, 4, 62, write=[1, 12])
    mbpoll(port, "4:int", 64, write=[480025])
    wait_for(lambda: alarm.inputs.speed_mm_s and alarm.acknowledged and alarm.new_rolls)
    assert (alarm.acknowledged, alarm.new_rolls, alarm.articles) == (1, 1, [12])
    assert alarm.inputs.machine_running
    assert alarm.inputs.speed_mm_s == pytest.approx(4800.25)


def test_a_cyclic_plc_presses_once_and_not_by_holding_across_a_restart(alarm, port):
    with connect(port) as plc:
        for level in [1, 1, 1, 0, 0, 1, 1, 1]:
            assert ask(plc, struct.pack(">BHHB7H", 16, 60, 7, 14, level, 0, 1, 5, 0, 0, 0)) == b"\x10\0\x3c\0\7"
    alarm.settle()
    assert (alarm.acknowledged, alarm.new_rolls, alarm.articles, alarm.inputs.speed_mm_s) == (1, 0, [5], 0)


def test_mbpoll_takes_the_boxes_in_order(alarm, port):
    for sequence in (1, 2, 3):
        alarm.plc.report(box(sequence))
    assert mbpoll(port, 4, 40) == [3]
    for sequence in (1, 2, 3):
        assert mbpoll(port, 4, 20) == [sequence]
        mbpoll(port, 4, 66, write=[sequence])
        mbpoll(port, 4, 66, write=[sequence])
    assert mbpoll(port, 4, 20) == mbpoll(port, 4, 16) == [0]
    wait_for(lambda: alarm.inputs.boxes_taken == 3)


@pytest.mark.parametrize(
    ("pdu", "code"),
    [
        ("06 0001 0001", 2),  # inspection_ok
        ("05 0003 0000", 2),  # stop_request
        ("05 003f ff00", 2),  # a number as a coil
        ("06 0040 0001", 2),  # half of the speed
        ("10 003c 0008 10" + "0001" * 8, 2),  # past the last command
        ("06 003c 0002", 3),
        ("03 0064 0020", 2),
        ("03 0000 ffff", 3),
        ("03 0000", 3),
        ("10 003c 0002 04 0001", 3),
        ("08 0004 0000", 1),  # listen-only mode
        ("63", 1),
    ],
)
def test_a_bad_request_gets_an_exception_and_changes_nothing(alarm, port, pdu, code):
    request = bytes.fromhex(pdu)
    with connect(port) as client:
        assert ask(client, request) == bytes([request[0] | 0x80, code])
        assert ask(client, bytes.fromhex("03 003c 0007")) == b"\3\x0e" + bytes(14)


def test_every_random_request_is_answered(alarm, port):
    rng = random.Random(0)
    with connect(port) as client:
        for _ in range(2000):
            function = rng.choice([1, 2, 3, 4, 5, 6, 15, 16, 22, 23, rng.randrange(256)])
            body = bytes(rng.choices([0, 0, 0, 1, 2, 4, 60, 64, 255], k=rng.choice([4, 4, 6, 7, rng.randrange(16)])))
            assert ask(client, bytes([function]) + body)[0] & 0x7F == function & 0x7F


@pytest.mark.parametrize("data", [b"GET / HTTP/1.1\r\n\r\n", b"\0\1\0\0\xff\xff" + bytes(999), bytes(6)], ids=len)
def test_anything_but_modbus_ends_the_connection(alarm, port, data):
    with connect(port) as client:
        client.sendall(data)
        assert is_closed(client)
    assert mbpoll(port, 4, 18) == [1]


def test_idle_connections_push_out_neither_the_plc_nor_a_newcomer(alarm, port):
    with connect(port) as plc, ExitStack() as idlers:
        assert ask(plc, bytes.fromhex("03 0012 0001")) == b"\3\2\0\1"
        for _ in range(200):
            idlers.enter_context(connect(port)).sendall(b"\0\1\0")
        assert mbpoll(port, 4, 18) == [1]
        assert ask(plc, bytes.fromhex("03 0012 0001")) == b"\3\2\0\1"


def test_only_allowed_addresses_get_in(port):
    with FakeAlarm(driver="modbus", listen=f"127.0.0.1:{port}", allow=["127.0.0.2"]):
        with connect(port) as stranger:
            assert is_closed(stranger)
        with socket.create_connection(("127.0.0.1", port), 20, source_address=("127.0.0.2", 0)) as plc:
            assert ask(plc, bytes.fromhex("03 0012 0001")) == b"\3\2\0\1"


def test_off_loopback_needs_an_allow_list():
    for allow in ({}, {"allow": []}, {"allow": ["0.0.0.0/0"]}, {"allow": ["the plc"]}):
        with pytest.raises(ValidationError, match="allow"):
            plc_settings(driver="modbus", listen="0.0.0.0:502", **allow)
    settings = plc_settings(driver="modbus", listen="0.0.0.0:502", allow=["10.1.2.3/24"])
    assert plc_settings(**settings.model_dump(mode="json")) == settings


def test_a_port_in_use_is_refused_and_a_closed_one_is_free_at_once(port):
    table = {"driver": "modbus", "listen": f"127.0.0.1:{port}"}
    with ExitStack() as clients:
        with FakeAlarm(**table):
            assert ask(clients.enter_context(connect(port)), bytes.fromhex("03 0012 0001"))
            with pytest.raises(SetupError, match=r"listen: .* in use"):
                open_plc(plc_settings(**table))
        with FakeAlarm(**table):
            assert mbpoll(port, 4, 18) == [1]
