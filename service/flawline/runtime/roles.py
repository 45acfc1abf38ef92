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
from flawline.ipc.shared_memory import Tray
from flawline.ipc.sockets import Route
from flawline.runtime.heartbeat import Lifeline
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
    name: str
    module: str
    """Its `main` takes the first argument, the Lifeline, and the other arguments."""
    arguments: tuple[object, ...]


def default_workers() -> int:
    return min(len(os.sched_getaffinity(0)), MAX_DEFAULT_WORKERS)


def line_roles(config: LineConfig, config_path: Path) -> list[Role]:
    """The slowest to start come first."""
    workers = default_workers() if config.inspection.workers is None else config.inspection.workers
    trays = [[Tray() for _ in config.cameras] for _ in range(workers)]
    return [
        Role("alarm", "flawline.alarm.process", (config, config_path)),
        *(worker_role(Route(config), own) for own in trays),
        *(
            Role("acquisition", "flawline.acquisition.process", (config, index, [own[index] for own in trays]))
            for index in range(len(config.cameras))
        ),
        Role("web", "flawline.hmi.process", (config, config_path)),
        Role("shadow", "flawline.worker.shadow", (config,)),
    ]


def worker_role(route: Route, trays: Sequence[Tray] = ()) -> Role:
    return Role("worker", "flawline.worker.process", (route, trays))


def run_role(role: Role, lifeline: Lifeline, complain: Callable[[str], object]) -> NoReturn:
    """Be this role until it ends. The process then exits at once, whatever a driver's or library's threads do."""
    ctypes.CDLL(None).prctl(_PR_SET_NAME, f"fl-{role.name}".encode())
    reuse_large_buffers()
    status = 1
    try:
        first, *others = role.arguments
        importlib.import_module(role.module).main(first, lifeline, *others)
        status = Exit.DONE
    except USER_ERRORS as error:
        status = Exit.BAD_INPUT if ends_the_line(error, restarted=lifeline.restarted) else Exit.TRY_AGAIN
        complain(str(error))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def run_alone(role: Role, *, as_json: bool = False) -> NoReturn:
    """For Compose, systemd or Kubernetes, which then do the restarting."""
    start_logging()
    lifeline = Lifeline(as_json=as_json)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: lifeline.stop())
    threading.Thread(target=_end_when_hung, args=(lifeline,), daemon=True).start()
    run_role(role, lifeline, lambda text: print(f"flawline: {text}", file=sys.stderr, flush=True))


def _end_when_hung(lifeline: Lifeline) -> None:
    """faulthandler's timer also fires while the hung code holds the interpreter, and shows where it hangs."""
    while True:
        faulthandler.dump_traceback_later(max(0.01, lifeline.deadline_s - time.monotonic()), exit=True)
        time.sleep(1)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.raiseExceptions = False
    for package in ("flawline", "flawline_drivers", "flawline_models"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
        logging.getLogger(package).propagate = False
