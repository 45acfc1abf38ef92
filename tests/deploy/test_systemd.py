import configparser
import os
import select
import shlex
import socket
import subprocess
import sys

from flawline.runtime.supervisor import STOPPING_S
from tests.needs import ROOT, need_program
from tests.service.running import RunningLine

UNIT = ROOT / "deploy/systemd/flawline@.service"


def installed(state="/var/lib/flawline"):
    """The unit's text, with this machine's paths."""
    return UNIT.read_text().replace("/opt/flawline", sys.prefix).replace("/var/lib/flawline", str(state))


def settings(text):
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(text)
    return unit["Service"]


def test_systemd_accepts_the_unit(tmp_path):
    (tmp_path / UNIT.name).write_text(installed())
    command = [need_program("systemd-analyze"), "verify", tmp_path / "flawline@loom-7.service"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_systemd_waits_for_both_stages_of_the_shutdown():
    assert int(settings(installed())["TimeoutStopSec"]) > 2 * STOPPING_S


def test_the_units_commands_start_reload_and_stop_a_line_that_feeds_the_watchdog(tmp_path):
    line = RunningLine(tmp_path / "loom-7", {"line_rate_hz": 500})
    unit = settings(installed(tmp_path).replace("%i", "loom-7"))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0flawline-test-{os.getpid()}")
        systemd.settimeout(60)
        line.process = subprocess.Popen(
            shlex.split(unit["ExecStart"]),
            cwd=unit["WorkingDirectory"],
            env=line.env | {"NOTIFY_SOCKET": f"@flawline-test-{os.getpid()}"},
        )
        with line:
            assert systemd.recv(100) == b"READY=1"
            line.wait_ok()
            subprocess.run(shlex.split(unit["ExecReload"].replace("$MAINPID", str(line.process.pid))), check=True)
            while select.select([systemd], [], [], 0)[0]:
                assert systemd.recv(100) == b"WATCHDOG=1"
            assert [systemd.recv(100), systemd.recv(100)] == [b"WATCHDOG=1"] * 2
            line.process.terminate()
            while systemd.recv(100) != b"STOPPING=1":
                pass
            assert line.process.wait(60) == 0
