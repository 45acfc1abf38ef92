"""A worker's tie to the alarm process: it shows that the worker lives, and loads the plans that the line wants."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from flawline.ipc import sockets
from flawline.ipc.client import LineSilent, fetch_model
from flawline.ipc.messages import Plan, Traits, WorkerOrders, WorkerStatus
from flawline.ipc.sockets import Inbox, Route
from flawline.runtime.heartbeat import Lifeline
from flawline.worker.judging import load_plan
from flawline_models.inspector import Inspector

STATUS_S = 0.1
STUCK_S = 60.0


class Link:
    """Runs beside the judging, so that neither a slow strip nor a model's loading looks like death."""

    def __init__(self, route: Route, name: str, lifeline: Lifeline) -> None:
        self.inspectors: dict[str, tuple[Inspector, Plan]] = {}
        self.cameras = 0
        self.busy_s = 0.0
        self.judging_since_s: float | None = None
        self._route, self._name, self._lifeline = route, name, lifeline
        self._alarm = Inbox(sockets.connect(route, route.to_alarm(), queue=4))
        self._loader = ThreadPoolExecutor(1)
        self._loads: dict[str, tuple[Future[Inspector], Plan]] = {}
        self.thread = threading.Thread(target=self._run, name="link", daemon=True)
        self.thread.start()

    def _run(self) -> None:
        while (since_s := self.judging_since_s) is None or time.monotonic() - since_s < STUCK_S:
            self._lifeline.pulse()
            sockets.send(self._alarm.socket, self._status())
            time.sleep(STATUS_S if self.inspectors else STATUS_S / 4)
            for _, orders, _ in self._alarm.take():
                if isinstance(orders, WorkerOrders) and orders.plans:
                    self._obey(orders)

    def _status(self) -> WorkerStatus:
        inspectors, refused = {}, {}
        for key, (load, plan) in list(self._loads.items()):
            if not load.done():
                continue
            if (error := load.exception()) is None:
                inspectors[key] = load.result(), plan
            elif isinstance(error, LineSilent):
                del self._loads[key]
            else:
                refused[key] = str(error)
        self.inspectors = inspectors
        loaded = {key: Traits(inspector.context_lines, inspector.join_px) for key, (inspector, _) in inspectors.items()}
        return WorkerStatus(self._name, loaded, refused, self.busy_s, self._lifeline.stopping)

    def _obey(self, orders: WorkerOrders) -> None:
        self.cameras = orders.cameras
        fetch = partial(fetch_model, self._route)
        self._loads = {
            plan.key: self._loads.get(plan.key) or (self._loader.submit(load_plan, plan, fetch), plan)
            for plan in orders.plans
        }
