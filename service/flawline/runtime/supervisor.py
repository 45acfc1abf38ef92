"""Running all of a line's processes on this machine: restarting those that die or hang, and ending them in order."""

import ctypes
import logging
import os
import signal
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from flawline.config import LineConfig
from flawline.errors import ConfigError, LineError
from flawline.runtime.heartbeat import Heartbeat, notify_systemd
from flawline.runtime.role_names import RoleName
from flawline.runtime.roles import Exit, Role, line_roles, run_role, start_logging
from flawline.store.database import claim_data_dir

POLL_S = 0.05
RESTART_S = 1.0
"""The least time between two starts of one role."""
STOPPING_S = 15.0
"""For each stage of the shutdown."""
_PR_SET_PDEATHSIG = 1

log = logging.getLogger(__name__)


@dataclass
class _Child:
    role: Role
    heartbeat: Heartbeat
    pid: int = 0
    error_pipe: int = -1
    """The pipe on which it says why it ends."""
    started_s: float = -RESTART_S
    has_run: bool = False
    done: bool = False


class Supervisor:
    """It forks, so that the roles share its imports. It must therefore have no threads and no ZeroMQ context."""

    def __init__(self, config: LineConfig, config_path: Path, *, as_json: bool) -> None:
        try:  # The alarm process holds the claim. Trying it first keeps the others away from a line that runs.
            os.close(claim_data_dir(config.line.data_dir))
        except LineError as error:
            raise LineError(f"{config_path}: {error}") from error
        self._config_path, self._as_json = config_path, as_json
        self._run = Heartbeat().run
        self._children = [_Child(role, Heartbeat()) for role in line_roles(config, config_path)]
        self._stop_requests = 0
        self._failure = ""

    def run(self) -> None:
        """Returns when every source has ended, or after SIGINT or SIGTERM. Raises LineError for bad input."""
        start_logging()
        signal.signal(signal.SIGINT, self._on_stop)
        signal.signal(signal.SIGTERM, self._on_stop)
        signal.signal(signal.SIGHUP, self._on_reload)
        cameras, alarm = self._named(RoleName.ACQUISITION), self._named(RoleName.ALARM)
        try:
            notify_systemd("READY=1")
            while not self._stop_requests and not self._failure and not all(child.done for child in cameras):
                self._check_children()
            notify_systemd("STOPPING=1")
            if not alarm[0].done:
                self._stop(cameras)
                self._stop(alarm)
        finally:
            for child in self._children:
                self._kill(child)
        if self._failure:
            raise LineError(self._failure)

    def _named(self, name: RoleName) -> list[_Child]:
        return [child for child in self._children if child.role.name == name]

    def _on_stop(self, *_: object) -> None:
        self._stop_requests += 1

    def _on_reload(self, *_: object) -> None:
        if pid := self._named(RoleName.ALARM)[0].pid:
            os.kill(pid, signal.SIGHUP)

    def _stop(self, children: list[_Child]) -> None:
        """Let these finish what is in flight, while the others go on. A third signal cuts it short."""
        deadline_s = time.monotonic() + STOPPING_S
        for child in children:
            child.done = child.done or (child.role.name == RoleName.ACQUISITION and not child.pid)
        while not all(child.done for child in children) and time.monotonic() < deadline_s and self._stop_requests < 3:
            for child in children:
                child.heartbeat.stop()
            self._check_children()
        for child in children:
            self._kill(child)
            child.done = True

    def _check_children(self) -> None:
        notify_systemd("WATCHDOG=1")
        for child in self._children:
            now_s = time.monotonic()
            if child.pid and (ended := os.waitpid(child.pid, os.WNOHANG))[0]:
                self._ended(child, os.waitstatus_to_exitcode(ended[1]))
            elif child.pid and now_s > child.heartbeat.deadline_s:
                log.error("The %s process hangs; restarting it.", child.role.name)
                self._kill(child)
            if not self._is_wanted(child):
                self._kill(child)
            elif not child.pid and not child.done and now_s - child.started_s >= RESTART_S:
                self._start(child)
        time.sleep(POLL_S)

    def _is_wanted(self, child: _Child) -> bool:
        return child.role.name != RoleName.SHADOW or self._named(RoleName.ALARM)[0].heartbeat.wants_shadow

    def _ended(self, child: _Child, status: int) -> None:
        error_text = os.read(child.error_pipe, 1 << 16).decode(errors="replace")
        os.close(child.error_pipe)
        child.pid = 0
        if status == Exit.DONE or (child.role.name == RoleName.ACQUISITION and child.heartbeat.stopping):
            child.done = True
        elif status == Exit.BAD_INPUT:
            child.done = True
            self._failure = self._failure or error_text
        elif child.role.name != RoleName.ACQUISITION or not error_text:  # The alarm logs a camera's fault, once.
            log.error("The %s process ended (%s); restarting it.", child.role.name, error_text or f"status {status}")

    def _start(self, child: _Child) -> None:
        child.heartbeat = Heartbeat(self._run, as_json=self._as_json, restarted=child.has_run)
        child.error_pipe, pipe = os.pipe()
        os.set_blocking(pipe, False)
        child.started_s, child.has_run, parent = time.monotonic(), True, os.getpid()
        if pid := os.fork():
            child.pid = pid
            os.close(pipe)
            return
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        if os.getppid() != parent:
            os._exit(1)
        # A terminal and some service managers signal the whole group, but the order of stopping is ours.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        run_role(child.role, child.heartbeat, partial(self._report, pipe))

    def _report(self, pipe: int, error: Exception, status: Exit) -> None:
        """Runs in the child. An error that ends the line names the config."""
        needs_path = status is Exit.BAD_INPUT and not isinstance(error, ConfigError)
        os.write(pipe, (f"{self._config_path}: {error}" if needs_path else str(error)).encode())

    def _kill(self, child: _Child) -> None:
        if child.pid:
            os.kill(child.pid, signal.SIGKILL)
            os.waitpid(child.pid, 0)
            os.close(child.error_pipe)
            child.pid = 0
