import asyncio
import json
import os
import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from asyncua import Client, ua
from pydantic import ValidationError

from flawline_drivers.errors import SetupError
from flawline_drivers.plc import open_plc
from flawline_drivers.plc.signals import SIGNALS
from tests.drivers.plc.helpers import FakeAlarm, box, opcua_signal, plc_settings, wait_for
from tests.needs import ROOT, free_port, need, need_program

NODE_FOLDER = Path(__file__).parents[1] / "node_opcua"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Certificates made with the manual's own command."""
    folder = tmp_path_factory.mktemp("keys")
    manual = (ROOT / "docs/plc.md").read_text(encoding="utf-8").replace("\\\n", "")
    command = re.search(r"^openssl (req .*)", manual, re.MULTILINE)[1]
    for name in ("flawline", "plc", "stranger"):
        words = shlex.split(command.replace("flawline.", f"{name}.").replace("flawline:loom-7", f"test:{name}"))
        subprocess.run([need_program("openssl"), *words], cwd=folder, check=True, capture_output=True)
    return folder


def secured(keys):
    return {"certificate": keys / "flawline.crt", "private_key": keys / "flawline.key", "trusted": [keys / "plc.crt"]}


def serving(**table):
    port = free_port()
    with FakeAlarm(driver="opcua", listen=f"127.0.0.1:{port}", **table) as alarm:
        alarm.port, alarm.url = port, f"opc.tcp://127.0.0.1:{port}"
        asyncio.run(Client(alarm.url, timeout=120).connect_and_get_server_endpoints())
        yield alarm


@pytest.fixture(scope="module")
def plain():
    yield from serving()


@pytest.fixture(scope="module")
def secure(keys):
    yield from serving(**secured(keys))


def node_opcua(home, *arguments):
    node = need_program("node")
    found = subprocess.run([node, "-e", "require.resolve('node-opcua-client')"], cwd=NODE_FOLDER, capture_output=True)
    need(found.returncode == 0, f"needs `npm install` in {NODE_FOLDER.relative_to(ROOT)}")
    environment = {**os.environ, "HOME": str(home), "XDG_CONFIG_HOME": str(home)}
    done = subprocess.run([node, NODE_FOLDER / "plc.js", *arguments], capture_output=True, text=True, env=environment)
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize("server", ["plain", "secure"])
def test_node_opcua_reads_writes_and_subscribes(server, keys, request, tmp_path):
    alarm = request.getfixturevalue(server)
    alarm.plc.report(box(1))
    alarm.plc.report(box(2))
    files = [keys / name for name in ("plc.crt", "plc.key", "flawline.crt") if server == "secure"]
    seen = node_opcua(tmp_path, alarm.url, *files)
    assert "error" not in seen
    first, second = seen["first"], seen["second"]
    assert first.keys() == {signal.name for signal in SIGNALS}
    assert (first["inspection_ok"], first["position_mm"], first["roll_number"]) == (True, 123456.7, 70000)
    assert (first["box_sequence"], first["box_along_mm"], first["box_label"]) == (1, 20001, "hole")
    assert (second["box_sequence"], second["box_along_mm"], second["boxes_waiting"]) == (2, 20002, 1)
    assert seen["statuses"] == ["Good"] * 5 + ["BadOutOfRange", "BadTypeMismatch", "BadNotWritable"]
    assert seen["beats"] == sorted(set(seen["beats"]))
    alarm.settle()
    assert (alarm.acknowledged, alarm.new_rolls, alarm.articles) == (1, 0, [12])
    assert (alarm.inputs.machine_running, alarm.inputs.speed_mm_s, alarm.inputs.boxes_taken) == (True, 16.5, 1)


async def read_version(client):
    async with client:
        return await opcua_signal(client, "map_version").read_value()


async def signed_client(alarm, keys, name):
    client = Client(alarm.url, timeout=30)
    await client.set_security_string(f"Aes256Sha256RsaPss,SignAndEncrypt,{keys / name}.crt,{keys / name}.key")
    return client


@pytest.fixture(scope="module")
def der_keys(keys):
    """asyncua's client takes any file that is not named .pem for DER."""
    folder = keys / "der"
    folder.mkdir()
    for name in ("plc", "stranger", "flawline"):
        for tool, suffix in (("x509", "crt"), ("pkey", "key")):
            file = f"{name}.{suffix}"
            subprocess.run(["openssl", tool, "-in", keys / file, "-outform", "DER", "-out", folder / file], check=True)
    return folder


def test_only_a_trusted_certificate_gets_a_session(secure, der_keys):
    async def connect():
        assert await read_version(await signed_client(secure, der_keys, "plc")) == 1
        with pytest.raises(ua.uaerrors.BadSecurityChecksFailed):
            await read_version(await signed_client(secure, der_keys, "stranger"))
        with pytest.raises(ua.uaerrors.BadSecurityChecksFailed):
            await read_version(Client(secure.url, timeout=30))

    asyncio.run(connect())


def test_a_single_write_is_a_press(plain):
    async def press():
        async with Client(plain.url, timeout=30) as client:
            await opcua_signal(client, "new_roll").write_value(True, ua.VariantType.Boolean)

    before = plain.new_rolls
    asyncio.run(press())
    wait_for(lambda: plain.new_rolls == before + 1)
    plain.new_rolls = before


@pytest.mark.parametrize("data", [b"GET / HTTP/1.1\r\n\r\n", b"HELF\xff\xff\xff\x7f" + bytes(99)], ids=len)
def test_garbage_and_oversized_messages_end_the_connection(plain, data):
    with socket.create_connection(("127.0.0.1", plain.port), timeout=20) as client, suppress(ConnectionResetError):
        client.sendall(data)
        assert client.recv(100) == b""
    assert asyncio.run(read_version(Client(plain.url, timeout=30))) == 1


def test_idle_connections_push_out_neither_the_plc_nor_a_newcomer(plain):
    async def connect():
        async with Client(plain.url, timeout=30) as plc:
            with ExitStack() as idlers:
                for _ in range(80):
                    idlers.enter_context(socket.create_connection(("127.0.0.1", plain.port)))
                assert await read_version(Client(plain.url, timeout=30)) == 1
                assert await opcua_signal(plc, "map_version").read_value() == 1

    asyncio.run(connect())


def test_off_loopback_needs_all_the_certificates(keys):
    with pytest.raises(ValidationError, match="needs certificates"):
        plc_settings(driver="opcua", listen="0.0.0.0:4840")
    with pytest.raises(ValidationError, match="add trusted"):
        plc_settings(driver="opcua", listen="0.0.0.0:4840", **secured(keys) | {"trusted": []})


@pytest.mark.parametrize(
    ("key", "file"),
    [("certificate", "absent.crt"), ("certificate", "plc.key"), ("private_key", "plc.key"), ("trusted", "plc.key")],
)
def test_a_wrong_file_is_refused_by_its_key(keys, key, file):
    table = secured(keys) | {key: [keys / file] if key == "trusted" else keys / file}
    with pytest.raises(SetupError, match=f"{key}: .*{file}"):
        open_plc(plc_settings(driver="opcua", listen=f"127.0.0.1:{free_port()}", **table))


def test_a_port_in_use_is_refused_and_der_files_are_read(plain, der_keys):
    with pytest.raises(SetupError, match=r"listen: .* in use"):
        open_plc(plc_settings(driver="opcua", listen=f"127.0.0.1:{plain.port}", **secured(der_keys)))


def test_opening_waits_for_no_protocol_library():
    script = f"""
import sys
import flawline_drivers.mqtt
from flawline_drivers.plc import OpcUaSettings, open_plc
open_plc(OpcUaSettings(driver="opcua", listen="127.0.0.1:{free_port()}"))
print(sorted({{"asyncua", "pymodbus", "paho"}} & sys.modules.keys()))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
