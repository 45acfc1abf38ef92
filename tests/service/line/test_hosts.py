"""Roles that start alone, and workers on other hosts."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
import zmq

from flawline.ipc import sockets
from flawline.ipc.messages import MAX_HEADER_BYTES, Outcome, PixelLayout, StripHeader, encode
from tests.needs import FLAWLINE, free_port, need_program, need_root
from tests.service.line.faults import PACED, lost
from tests.service.running import RunningLine, wait_until


@contextmanager
def started(line, *command):
    with subprocess.Popen(list(map(str, command)), cwd=line.folder, env=line.env, stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def test_each_role_starts_alone_and_in_any_order(tmp_path):
    line = RunningLine(tmp_path, PACED)
    with ExitStack() as stack:
        worker, acquisition, alarm = (
            stack.enter_context(started(line, FLAWLINE, "role", role, "line.toml", "--json"))
            for role in ("worker", "acquisition", "alarm")
        )
        line.wait_for(lambda now: now.inspection_ok and now.defects)
        for process in (acquisition, worker, alarm):
            process.terminate()
            assert process.wait(60) == 0
        summary = json.loads(alarm.stdout.readlines()[-1])
    assert summary["lines"] == summary["lines_inspected"] > 0


def test_a_role_that_runs_alone_ends_when_it_hangs(tmp_path):
    hang = (
        "import time, flawline.runtime.heartbeat as heartbeat\n"
        "heartbeat.HUNG_S, beat = 0.1, heartbeat.Heartbeat.beat\n"
        "heartbeat.Heartbeat.beat = lambda self: (beat(self), time.sleep(600))\n"
    )
    done = RunningLine(tmp_path, patch=hang).command("role", "worker", "line.toml")
    assert done.returncode == 1 and "Timeout" in done.stderr


@pytest.fixture
def hosts():
    """Two network namespaces, joined by one cable."""
    need_root()
    ip, names = need_program("ip"), [f"flawline-{os.getpid()}-{side}" for side in ("line", "far")]

    def run(text):
        subprocess.run([ip, *text.split()], check=True)

    with ExitStack() as stack:
        for name in names:
            run(f"netns add {name}")
            stack.callback(run, f"netns delete {name}")
        run(f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}")
        for number, name in enumerate(names, 1):
            run(f"-n {name} address add 192.0.2.{number}/24 dev cable")
            run(f"-n {name} link set cable up")
            run(f"-n {name} link set lo up")
        yield (
            *([ip, "netns", "exec", name] for name in names),
            lambda state: run(f"-n {names[1]} link set cable {state}"),
        )


def test_workers_on_another_host_join_with_the_keys_and_outlast_a_partition(tmp_path, hosts):
    near, far, set_cable = hosts
    network = {"workers": "192.0.2.1:7000", "keys": "keys"}
    line = RunningLine(tmp_path, PACED, inspection={"workers": 0}, network=network)
    for folder in ("keys", "stranger"):
        assert line.command("keys", folder).returncode == 0
    (tmp_path / "copied").mkdir()
    for name, folder in (("line.key", "copied"), ("client.key_secret", "copied"), ("line.key", "stranger")):
        shutil.copy(tmp_path / "keys" / name, tmp_path / folder)

    def status(condition):
        def met():
            text = subprocess.run([*near, FLAWLINE, "status", line.path, "--json"], capture_output=True).stdout
            return text and condition(now := json.loads(text)) and now

        return wait_until(met, what=line.log)

    def judged_by_all(count):
        before = status(lambda now: len(now["workers"]) == count and now["inspection_ok"])
        return status(lambda now: now["position_mm"] > before["position_mm"] + 200)["workers"]

    join = [FLAWLINE, "worker", "192.0.2.1:7000", "--keys"]
    with line.start(*near), started(line, *far, *join, "stranger"), started(line, *far, *join, "copied") as remote:
        ((name, busy_s),) = judged_by_all(1).items()
        assert f"/{remote.pid}/" in name and busy_s > 0
        with started(line, *near, FLAWLINE, "role", "worker", "line.toml") as local:
            judged_by_all(2)
            set_cable("down")
            assert name not in judged_by_all(1)
            set_cable("up")
            judged_by_all(2)
            local.send_signal(signal.SIGTERM)
            assert local.wait(60) == 0
        assert judged_by_all(1)[name] > busy_s
        _, summary = line.stop()
    assert summary["lines_not_inspected"] == 0


def test_malformed_and_oversized_messages_leave_the_line_running(tmp_path):
    port = free_port()
    with RunningLine(tmp_path, PACED, network={"events": f"127.0.0.1:{port}"}) as line, zmq.Context() as context:
        line.wait_ok()
        strip = StripHeader("job", "models", PixelLayout.of(np.zeros((8, 8), np.uint8)), 0, 8, 0)
        nonsense = [[b""], [b"\xc1" * 99], [encode(strip)], [encode(Outcome("x", "y", 0, 9))], [b"a", b"b", b"c"]]
        for name in ("alarm", "strips-0"):
            with context.socket(zmq.DEALER) as socket:
                socket.linger = 5000
                socket.connect(sockets.local_address(line.config, name))
                for frames in (*nonsense, [bytes(MAX_HEADER_BYTES + 1)]):
                    socket.send_multipart(frames)
        before = line.wait_for(lambda now: now.bad_messages == 3)
        now = line.wait_for(lambda now: now.position_mm > before.position_mm + 300)
        assert now.inspection_ok and not lost(now) and not any(now.restarts.values())
        line.stop()
