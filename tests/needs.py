"""What a test needs from outside the project. A newcomer's run skips without it; CI fails."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FLAWLINE = str(Path(sys.executable).with_name("flawline"))


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def need_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    need(path, f"needs the program {name}, which .ci/run installs")
    return path


def need_shared(relative):
    """CI cannot install ../shared, so a clone without it skips. Where it exists, CI fails if a part is missing."""
    path = ROOT.parent / "shared" / relative
    if not (ROOT.parent / "shared").exists():
        pytest.skip("needs ../shared, which is not part of the project")
    need(path.exists(), f"needs ../shared/{relative}")
    return path


def need_root():
    need(os.geteuid() == 0, "needs root")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
