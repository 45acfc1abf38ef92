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
from flawline.ipc.shared_memory import StripBuffer
from flawline.ipc.sockets import Inbox, LineAddress
from flawline.runtime.heartbeat import Heartbeat
from flawline.worker.alarm_link import AlarmLink
from flawline.worker.judging import judge, unpack_strip

NICENESS = 3
"""Where cores are short, the camera and the PLC come first."""
LEAVING_S = 0.4


def main(line_address: LineAddress, heartbeat: Heartbeat, buffers: Sequence[StripBuffer]) -> None:
    name = f"{socket.gethostname()[:60]}/{os.getpid()}/{uuid.uuid4().hex[:4]}"
    for buffer in buffers:
        buffer.claim(name)
    link = AlarmLink(line_address, name, heartbeat)
    os.nice(NICENESS)
    poller, cameras = zmq.Poller(), list[Inbox]()
    needed_s = time.monotonic()
    while not heartbeat.stopping or time.monotonic() - needed_s < LEAVING_S:
        if not link.thread.is_alive():
            raise LineError("The worker has lost its link to the line.")
        while len(cameras) < link.cameras:
            cameras.append(Inbox(sockets.connect(line_address, line_address.to_strips(len(cameras)), name)))
            poller.register(cameras[-1].socket, zmq.POLLIN)
        if not cameras:
            time.sleep(0.02)
        ready = dict(poller.poll(100)) if cameras else {}
        for index, camera in enumerate(cameras):
            for _, header, payload in camera.take(1) if camera.socket in ready else ():
                if isinstance(header, StripHeader):
                    if header.slot is not None and buffers:
                        payload = buffers[index].view(header.slot, header.layout.size)
                    sockets.send(camera.socket, _result(header, payload, link, camera))
        if ready or not heartbeat.stopping:
            needed_s = time.monotonic()


def _result(header: StripHeader, payload: bytes | memoryview, link: AlarmLink, camera: Inbox) -> StripResult:
    link.judging_since_s = started_s = time.monotonic()
    try:
        inspector, model_set = link.inspectors[header.model_set]
        strip = unpack_strip(header, payload)
        return judge(header.job, strip, inspector, model_set.model, source_waits=header.source_waits)
    except Exception as error:  # One strip that cannot be judged must not take the worker from the others.
        camera.refuse(error if isinstance(error, BadMessage) else f"the detector failed on it: {error!r}")
        return StripResult(header.job)
    finally:
        link.judging_since_s = None
        link.busy_s += time.monotonic() - started_s
