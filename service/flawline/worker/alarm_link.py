"""A worker's link to the alarm process: it reports that the worker is alive, and loads the wanted model sets."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from flawline.config.model_set import ModelSet
from flawline.errors import USER_ERRORS
from flawline.ipc import sockets
from flawline.ipc.client import LineUnreachable, fetch_model
from flawline.ipc.messages import ModelSetInfo, WorkerOrders, WorkerStatus
from flawline.ipc.sockets import Inbox, LineAddress
from flawline.runtime.heartbeat import Heartbeat
from flawline.worker.judging import load_inspector
from flawline_models.inspector import Inspector

STATUS_S = 0.1
STUCK_S = 60.0


class AlarmLink:
    """Runs beside the judging, so that neither a slow strip nor a model's loading looks like death."""

    def __init__(self, line_address: LineAddress, name: str, heartbeat: Heartbeat) -> None:
        self.inspectors: dict[str, tuple[Inspector, ModelSet]] = {}
        self.cameras = 0
        self.busy_s = 0.0
        self.judging_since_s: float | None = None
        self._line_address, self._name, self._heartbeat = line_address, name, heartbeat
        self._alarm = Inbox(sockets.connect(line_address, line_address.to_alarm(), queue=4))
        self._loader = ThreadPoolExecutor(1)
        self._loads: dict[str, tuple[Future[Inspector], ModelSet]] = {}
        self.thread = threading.Thread(target=self._run, name="link", daemon=True)
        self.thread.start()

    def _run(self) -> None:
        while (since_s := self.judging_since_s) is None or time.monotonic() - since_s < STUCK_S:
            self._heartbeat.beat()
            sockets.send(self._alarm.socket, self._status())
            time.sleep(STATUS_S if self.inspectors else STATUS_S / 4)
            for _, orders, _ in self._alarm.take():
                if isinstance(orders, WorkerOrders) and orders.model_sets:
                    self._apply_orders(orders)

    def _status(self) -> WorkerStatus:
        inspectors, refused = {}, {}
        for key, (load, model_set) in list(self._loads.items()):
            if not load.done():
                continue
            if (error := load.exception()) is None:
                inspectors[key] = load.result(), model_set
            elif isinstance(error, LineUnreachable):
                del self._loads[key]
            else:
                refused[key] = (
                    str(error) if isinstance(error, USER_ERRORS) else f"{model_set.detectors[0].name}: {error}"
                )
        self.inspectors = inspectors
        loaded = {
            key: ModelSetInfo(inspector.context_lines, inspector.join_px) for key, (inspector, _) in inspectors.items()
        }
        return WorkerStatus(self._name, loaded, refused, self.busy_s, self._heartbeat.stopping)

    def _apply_orders(self, orders: WorkerOrders) -> None:
        self.cameras = orders.cameras
        fetch = partial(fetch_model, self._line_address)
        self._loads = {
            model_set.key: self._loads.get(model_set.key)
            or (self._loader.submit(load_inspector, model_set, fetch), model_set)
            for model_set in orders.model_sets
        }
