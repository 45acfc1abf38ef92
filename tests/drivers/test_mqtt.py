import subprocess
from contextlib import closing

import pytest
from pydantic import ValidationError

from flawline_drivers import mqtt
from flawline_drivers.errors import SetupError
from flawline_drivers.mqtt import MqttPublisher, MqttSettings
from tests.drivers.mosquitto import Broker
from tests.drivers.plc.helpers import wait_for
from tests.needs import need_program


@pytest.fixture
def broker(tmp_path):
    return Broker(tmp_path)


def numbers(first, end):
    return [b"%d" % number for number in range(first, end)]


def test_everything_arrives_in_order_even_if_closed_at_once(broker):
    with broker.running():
        broker.receive("defects", 0)
        broker.receive("status", 0)
        with closing(MqttPublisher(MqttSettings(**broker.settings))) as publisher:
            for payload in numbers(0, 100):
                publisher.publish("defects", payload)
        assert broker.receive("defects", 100) == numbers(0, 100)
        assert set(broker.receive("status", 3)) == {b"online", b"offline"}


def test_the_newest_messages_wait_for_a_broker_that_is_away(broker, monkeypatch, caplog):
    monkeypatch.setattr(mqtt, "QUEUE_MESSAGES", 50)
    with closing(MqttPublisher(MqttSettings(**broker.settings))) as publisher:
        wait_for(lambda: "cannot be reached" in caplog.text)
        with broker.running():
            assert broker.receive("status", 1) == [b"online"]
            broker.receive("defects", 0)
        wait_for(lambda: "has hung up" in caplog.text)
        for payload in numbers(0, 80):
            publisher.publish("defects", payload)
        assert publisher.dropped == 30
        with broker.running():
            assert broker.receive("defects", 50) == numbers(30, 80)


def test_login_over_tls(broker, tmp_path, caplog):
    key, certificate, users, password = (tmp_path / name for name in ("key", "crt", "users", "password"))
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
    openssl = [need_program("openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(openssl, check=True, capture_output=True)
    subprocess.run([need_program("mosquitto_passwd"), "-c", "-b", users, "loom", "s3cret"], check=True)
    settings = MqttSettings(**broker.settings, username="loom", password_file=password, ca_file=certificate)
    with broker.running(f"password_file {users}", f"certfile {certificate}", f"keyfile {key}"):
        password.write_text("wrong")
        with closing(MqttPublisher(settings)):
            wait_for(lambda: "refuses us" in caplog.text)
        password.write_bytes(b"\xef\xbb\xbfs3cret\r\n")
        with closing(MqttPublisher(settings)):
            assert broker.receive("status", 1, "--cafile", certificate, "-u", "loom", "-P", "s3cret") == [b"online"]


def test_bad_settings_are_refused(broker, tmp_path):
    with pytest.raises(ValidationError, match="wildcard"):
        MqttSettings(**broker.settings | {"topic": "mill/#"})
    for key in ("password_file", "ca_file"):
        with pytest.raises(SetupError, match=key):
            MqttPublisher(MqttSettings(**broker.settings, username="loom", **{key: tmp_path / "absent"}))
