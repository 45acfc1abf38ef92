"""The table of processes, and running one of them."""

import ctypes
import faulthandler
import importlib
import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

from flawline.config import LineConfig
from flawline.errors import USER_ERRORS, ends_the_line
from flawline.ipc.shared_memory import StripBuffer
from flawline.ipc.sockets import LineAddress
from flawline.runtime.heartbeat import Heartbeat
from flawline.runtime.role_names import RoleName
from flawline_models.core.allocator import reuse_large_buffers

MAX_DEFAULT_WORKERS = 8
_PR_SET_NAME = 15


class Exit(IntEnum):
    """How a role's process ends. Anything else is a crash."""

    DONE = 0
    BAD_INPUT = 65
    TRY_AGAIN = 75


@dataclass(frozen=True)
class Role:
    name: RoleName
    module: str
    """Its `main` takes the first argument, the Heartbeat, and the other arguments."""
    arguments: tuple[object, ...]


def default_workers() -> int:
    return min(len(os.sched_getaffinity(0)), MAX_DEFAULT_WORKERS)


def line_roles(config: LineConfig, config_path: Path) -> list[Role]:
    """The slowest to start come first."""
    workers = default_workers() if config.inspection.workers is None else config.inspection.workers
    buffers = [[StripBuffer() for _ in config.cameras] for _ in range(workers)]
    return [
        Role(RoleName.ALARM, "flawline.alarm.process", (config, config_path)),
        *(worker_role(LineAddress(config), own) for own in buffers),
        *(
            Role(RoleName.ACQUISITION, "flawline.acquisition.process", (config, index, [own[index] for own in buffers]))
            for index in range(len(config.cameras))
        ),
        Role(RoleName.HMI, "flawline.hmi.process", (config, config_path)),
        Role(RoleName.SHADOW, "flawline.worker.shadow", (config,)),
    ]


def worker_role(line_address: LineAddress, buffers: Sequence[StripBuffer] = ()) -> Role:
    return Role(RoleName.WORKER, "flawline.worker.process", (line_address, buffers))


def run_role(role: Role, heartbeat: Heartbeat, report: Callable[[Exception, Exit], object]) -> NoReturn:
    """Be this role until it ends. The process then exits at once, whatever a driver's or library's threads do."""
    ctypes.CDLL(None).prctl(_PR_SET_NAME, f"fl-{role.name}".encode())
    reuse_large_buffers()
    status = 1
    try:
        first, *others = role.arguments
        importlib.import_module(role.module).main(first, heartbeat, *others)
        status = Exit.DONE
    except USER_ERRORS as error:
        status = Exit.BAD_INPUT if ends_the_line(error, restarted=heartbeat.restarted) else Exit.TRY_AGAIN
        report(error, status)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def run_alone(role: Role, *, as_json: bool = False) -> NoReturn:
    """For Compose, systemd or Kubernetes, which then do the restarting."""
    start_logging()
    heartbeat = Heartbeat(as_json=as_json)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: heartbeat.stop())
    threading.Thread(target=_end_when_hung, args=(heartbeat,), daemon=True).start()
    run_role(role, heartbeat, lambda error, _: print(f"flawline: {error}", file=sys.stderr, flush=True))


def _end_when_hung(heartbeat: Heartbeat) -> None:
    """faulthandler's timer also fires while the hung code holds the interpreter, and shows where it hangs."""
    while True:
        faulthandler.dump_traceback_later(max(0.01, heartbeat.deadline_s - time.monotonic()), exit=True)
        time.sleep(1)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.raiseExceptions = False
    for package in ("flawline", "flawline_drivers", "flawline_models"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).propagate = False
