"""The shadow process: on spare capacity it shows pieces of web to the live and the shadow model, and compares."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

from flawline.config import LineConfig
from flawline.errors import USER_ERRORS
from flawline.ipc.client import LineSilent, ask, fetch_model
from flawline.ipc.frame_tap import Piece, read_pieces
from flawline.ipc.messages import Disagreement, Plan, ShadowReport
from flawline.ipc.sockets import Route
from flawline.runtime.heartbeat import Lifeline
from flawline_drivers.camera.base import CommonCameraSettings

if TYPE_CHECKING:
    from flawline_models.inspector import Box

PIECE_LINES = 1024
_NEAR_PX = 16


def main(config: LineConfig, lifeline: Lifeline) -> None:
    comparing = threading.Thread(target=_keep_comparing, args=(config,), daemon=True)
    comparing.start()
    while comparing.is_alive() and not lifeline.stopping:
        lifeline.pulse()
        time.sleep(0.5)
    if not lifeline.stopping:
        raise RuntimeError("the comparison has failed")


def _keep_comparing(config: LineConfig) -> None:
    os.nice(19)
    while True:
        with suppress(LineSilent):
            now = ask(config)
            if now.plan and now.shadow_plan:
                for report in _reports(config, now.plan, now.shadow_plan):
                    later = ask(config, report)
                    if (later.plan, later.shadow_plan) != (now.plan, now.shadow_plan):
                        break
        time.sleep(1)


def _reports(config: LineConfig, live: Plan, shadow: Plan) -> Iterator[ShadowReport]:
    from flawline.worker.judging import load_plan

    try:
        inspectors = [load_plan(plan, partial(fetch_model, Route(config))) for plan in (live, shadow)]
    except LineSilent:
        return
    except USER_ERRORS as error:
        while True:
            yield ShadowReport(error=str(error))
            time.sleep(1)
    while True:
        for index, camera in enumerate(config.cameras):
            pieces = read_pieces(config, index, PIECE_LINES, patience_s=20)
            for piece in pieces:
                yield compare(piece, camera, *(inspector.inspect(piece.pixels).defects for inspector in inspectors))
            if not pieces:
                yield ShadowReport()


def compare(piece: Piece, camera: CommonCameraSettings, live: "list[Box]", shadow: "list[Box]") -> ShadowReport:
    def only(found_by: Literal["live", "shadow"], own: "list[Box]", others: "list[Box]") -> list[Disagreement]:
        return [
            Disagreement(
                found_by,
                camera.across_mm(box.x),
                piece.position_mm + box.y * camera.mm_per_line,
                box.width * camera.mm_per_px,
                box.height * camera.mm_per_line,
                box.score,
            )
            for box in own
            if not any(_near(box, other) for other in others)
        ]

    missed = only("live", live, shadow)
    return ShadowReport(len(piece.pixels), len(live) - len(missed), missed + only("shadow", shadow, live))


def _near(a: "Box", b: "Box") -> bool:
    return max(a.x - b.x - b.width, b.x - a.x - a.width, a.y - b.y - b.height, b.y - a.y - a.height) <= _NEAR_PX
