"""The shadow process: on spare capacity it shows pieces of web to the live and the shadow model, and compares."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Literal

from flawline.config import LineConfig
from flawline.config.model_set import ModelSet
from flawline.errors import USER_ERRORS
from flawline.ipc.client import LineUnreachable, ask, fetch_model
from flawline.ipc.frame_tap import WebSection, read_sections
from flawline.ipc.messages import Disagreement, ShadowReport
from flawline.ipc.sockets import LineAddress
from flawline.runtime.heartbeat import Heartbeat
from flawline_drivers.camera.base import CommonCameraSettings

if TYPE_CHECKING:
    from flawline_models.inspector import Box

SECTION_LINES = 1024
_NEAR_PX = 16


def main(config: LineConfig, heartbeat: Heartbeat) -> None:
    comparing = threading.Thread(target=_keep_comparing, args=(config,), daemon=True)
    comparing.start()
    while comparing.is_alive() and not heartbeat.stopping:
        heartbeat.beat()
        time.sleep(0.5)
    if not heartbeat.stopping:
        raise RuntimeError("the comparison has failed")


def _keep_comparing(config: LineConfig) -> None:
    os.nice(19)
    while True:
        with suppress(LineUnreachable):
            now = ask(config)
            if now.model_set and now.shadow_model_set:
                for report in _reports(config, now.model_set, now.shadow_model_set):
                    later = ask(config, report)
                    if (later.model_set, later.shadow_model_set) != (now.model_set, now.shadow_model_set):
                        break
        time.sleep(1)


def _reports(config: LineConfig, live: ModelSet, shadow: ModelSet) -> Iterator[ShadowReport]:
    from flawline.worker.judging import load_inspector

    try:
        inspectors = [
            load_inspector(model_set, partial(fetch_model, LineAddress(config))) for model_set in (live, shadow)
        ]
    except LineUnreachable:
        return
    except USER_ERRORS as error:
        while True:
            yield ShadowReport(error=str(error))
            time.sleep(1)
    while True:
        for index, camera in enumerate(config.cameras):
            sections = read_sections(config, index, SECTION_LINES, patience_s=20)
            for section in sections:
                yield compare(section, camera, *(inspector.inspect(section.pixels).defects for inspector in inspectors))
            if not sections:
                yield ShadowReport()


def compare(section: WebSection, camera: CommonCameraSettings, live: list[Box], shadow: list[Box]) -> ShadowReport:
    def only(found_by: Literal["live", "shadow"], own: list[Box], others: list[Box]) -> list[Disagreement]:
        return [
            Disagreement(
                found_by,
                camera.across_mm(box.x),
                section.position_mm + box.y * camera.mm_per_line,
                box.width * camera.mm_per_px,
                box.height * camera.mm_per_line,
                box.score,
            )
            for box in own
            if not any(_near(box, other) for other in others)
        ]

    missed = only("live", live, shadow)
    return ShadowReport(len(section.pixels), len(live) - len(missed), missed + only("shadow", shadow, live))


def _near(a: Box, b: Box) -> bool:
    return max(a.x - b.x - b.width, b.x - a.x - a.width, a.y - b.y - b.height, b.y - a.y - a.height) <= _NEAR_PX
