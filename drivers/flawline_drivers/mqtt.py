"""Publishes to an MQTT broker, which can neither delay the line nor fill its memory. See docs/plc.md."""

import logging
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, model_validator

from flawline_drivers.errors import SetupError
from flawline_drivers.settings import Address, ConfigPath, Endpoint, Settings

if TYPE_CHECKING:
    from paho.mqtt.reasoncodes import ReasonCode

log = logging.getLogger(__name__)

QUEUE_MESSAGES = 10_000
MAX_IN_FLIGHT = 20
KEEPALIVE_S = 10
FLUSH_S = 2.0


def _plain_topic(topic: str) -> str:
    if not 0 < len(topic.strip("/")) <= 200 or topic.startswith("$") or set(topic) & set("+#\0"):
        raise ValueError('write a topic with no wildcard, such as "mill/loom-7"')
    return topic.rstrip("/")


class MqttSettings(Settings):
    broker: Address
    """The broker's host and port."""
    topic: Annotated[str, AfterValidator(_plain_topic)] = "flawline"
    """What every topic begins with. Give each line its own."""
    username: str | None = None
    """For a broker that asks for a login."""
    password_file: ConfigPath | None = None
    """A file that holds the password."""
    ca_file: ConfigPath | None = None
    """The certificate that signed the broker's. Giving it turns TLS on."""

    @model_validator(mode="after")
    def _password_has_a_user(self) -> Self:
        if self.password_file and not self.username:
            raise ValueError("password_file needs a username")
        return self


class MqttPublisher:
    """Delivers in order and at least once. Beyond `QUEUE_MESSAGES` waiting, the oldest are dropped and counted."""

    def __init__(self, settings: MqttSettings) -> None:
        from paho.mqtt.client import Client
        from paho.mqtt.enums import CallbackAPIVersion

        self.dropped = 0
        self._settings = settings
        self._status_topic = f"{settings.topic}/status"
        self._waiting: deque[tuple[str, bytes]] = deque()
        self._changed = threading.Condition()
        self._in_flight = 0
        self._connected = self._closed = self._outage_logged = False
        self._client = client = Client(CallbackAPIVersion.VERSION2)
        try:
            file = settings.password_file
            password = file.read_text(encoding="utf-8-sig").rstrip("\r\n") if file else None
        except (OSError, ValueError) as error:
            raise SetupError("password_file", f"{settings.password_file} is not a readable text file.") from error
        try:
            if settings.ca_file:
                client.tls_set(str(settings.ca_file))
        except OSError as error:
            raise SetupError("ca_file", f"{settings.ca_file} is not a readable PEM certificate.") from error
        client.username_pw_set(settings.username, password)
        client.will_set(self._status_topic, b"offline", qos=1, retain=True)
        client.reconnect_delay_set(1, 5)
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_connect(reason)
        client.on_connect_fail = lambda *_: self._on_lost("cannot be reached")
        client.on_disconnect = lambda *_: self._on_lost("has hung up")
        client.on_publish = lambda *_: self._on_delivered()
        client.connect_async(*Endpoint.parse(settings.broker), keepalive=KEEPALIVE_S)
        client.loop_start()
        self._sender = threading.Thread(target=self._send, name="mqtt", daemon=True)
        self._sender.start()

    def publish(self, subtopic: str, payload: bytes) -> None:
        with self._changed:
            if len(self._waiting) >= QUEUE_MESSAGES:
                self._waiting.popleft()
                self.dropped += 1
            self._waiting.append((subtopic, payload))
            self._changed.notify_all()

    def close(self) -> None:
        """Waits up to `FLUSH_S` for the queued messages to be delivered, and disconnects."""
        deadline_s = time.monotonic() + FLUSH_S
        with self._changed:
            self._changed.wait_for(lambda: self._outage_logged or not (self._waiting or self._in_flight), FLUSH_S)
            self._closed = True
            self._changed.notify_all()
        self._sender.join(max(0.2, deadline_s - time.monotonic()))

    def _send(self) -> None:
        def has_work() -> bool:
            return self._closed or (self._connected and bool(self._waiting) and self._in_flight < MAX_IN_FLIGHT)

        while True:
            with self._changed:
                self._changed.wait_for(has_work)
                if self._closed:
                    break
                subtopic, payload = self._waiting.popleft()
                self._in_flight += 1
            self._client.publish(f"{self._settings.topic}/{subtopic}", payload, qos=1)
        self._publish_status(b"offline")
        self._client.disconnect()
        self._client.loop_stop()

    def _publish_status(self, status: bytes) -> None:
        self._client.publish(self._status_topic, status, qos=1, retain=True)

    def _on_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._on_lost(f"refuses us ({reason}); check mqtt.username and mqtt.password_file")
            return
        with self._changed:
            self._connected, self._outage_logged = True, False
            self._in_flight += 1
            self._changed.notify_all()
        self._publish_status(b"online")

    def _on_lost(self, problem: str) -> None:
        with self._changed:
            is_new_outage = not (self._outage_logged or self._closed)
            self._connected, self._outage_logged = False, True
            self._changed.notify_all()
        if is_new_outage:
            log.warning("The MQTT broker at %s %s. Messages wait until it is back.", self._settings.broker, problem)

    def _on_delivered(self) -> None:
        with self._changed:
            self._in_flight -= 1
            self._changed.notify_all()
