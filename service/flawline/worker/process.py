"""The worker process's loop."""

import os
import socket
import time
import uuid
from collections.abc import Sequence

import zmq

from flawline.errors import LineError
from flawline.ipc import sockets
from flawline.ipc.messages import BadMessage, StripHeader, StripResult
from flawline.ipc.shared_memory import Tray
from flawline.ipc.sockets import Inbox, Route
from flawline.runtime.heartbeat import Lifeline
from flawline.worker.judging import judge, unpack_strip
from flawline.worker.link import Link

NICENESS = 3
"""Where cores are short, the camera and the PLC come first."""
LEAVING_S = 0.4


def main(route: Route, lifeline: Lifeline, trays: Sequence[Tray]) -> None:
    name = f"{socket.gethostname()[:60]}/{os.getpid()}/{uuid.uuid4().hex[:4]}"
    for tray in trays:
        tray.claim(name)
    link = Link(route, name, lifeline)
    os.nice(NICENESS)
    poller, cameras = zmq.Poller(), list[Inbox]()
    needed_s = time.monotonic()
    while not lifeline.stopping or time.monotonic() - needed_s < LEAVING_S:
        if not link.thread.is_alive():
            raise LineError("The worker has lost its link to the line.")
        while len(cameras) < link.cameras:
            cameras.append(Inbox(sockets.connect(route, route.to_strips(len(cameras)), name)))
            poller.register(cameras[-1].socket, zmq.POLLIN)
        if not cameras:
            time.sleep(0.02)
        ready = dict(poller.poll(100)) if cameras else {}
        for index, camera in enumerate(cameras):
            for _, header, payload in camera.take(1) if camera.socket in ready else ():
                if isinstance(header, StripHeader):
                    if header.slot is not None and trays:
                        payload = trays[index].view(header.slot, header.layout.size)
                    sockets.send(camera.socket, _verdict(header, payload, link, camera))
        if ready or not lifeline.stopping:
            needed_s = time.monotonic()


def _verdict(header: StripHeader, payload: bytes | memoryview, link: Link, camera: Inbox) -> StripResult:
    link.judging_since_s = started_s = time.monotonic()
    try:
        inspector, plan = link.inspectors[header.plan]
        return judge(header.job, unpack_strip(header, payload), inspector, plan.model)
    except Exception as error:  # One strip that cannot be judged must not take the worker from the others.
        camera.refuse(error if isinstance(error, BadMessage) else f"the detector failed on it: {error!r}")
        return StripResult(header.job, error=repr(error))
    finally:
        link.judging_since_s = None
        link.busy_s += time.monotonic() - started_s
