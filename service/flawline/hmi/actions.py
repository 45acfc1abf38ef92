"""The JSON interface: the line's state, the rolls, and every button of the page."""

import time
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Path, Query, Request, Response

from flawline.hmi.roll_cache import Shelf
from flawline.hmi.status import LineLink
from flawline.hmi.teaching import Teacher
from flawline.ipc.client import LineSilent
from flawline.ipc.messages import Acknowledge, ChooseArticle, NewRoll, Snapshot
from flawline.quality.report import summary
from flawline.quality.reviews import ReviewVerdict, add_review
from flawline.quality.rolls import newest_rolls, reading

MAX_ID = 2**62
Id = Annotated[int, Path(ge=0, le=MAX_ID)]
Before = Annotated[int | None, Query(ge=0, le=MAX_ID)]
Text = Annotated[str, Body(embed=True, max_length=1000)]


def action_routes(line: LineLink, shelf: Shelf, teacher: Teacher) -> APIRouter:
    router = APIRouter(prefix="/api")
    http = shelf.config.http

    @router.get("/status")
    def status() -> Response:
        if (now := line.now()) is None:
            raise LineSilent("The line does not answer.")
        return _as_json(now)

    @router.get("/rolls")
    def rolls(search: str = "", before: Before = None, count: Annotated[int, Query(ge=1, le=100)] = 20) -> Any:
        with reading(shelf.data_dir) as database:
            ids = newest_rolls(database, count, search=search, before=before)
        return [summary(roll) for roll in shelf.each(ids)]

    @router.post("/acknowledge")
    def acknowledge() -> Response:
        return _as_json(line.order(Acknowledge()))

    @router.post("/new-roll")
    def new_roll(name: Text = "") -> Response:
        return _as_json(line.order(NewRoll(name)))

    @router.post("/article")
    def article(name: Text) -> Response:
        return _as_json(line.order(ChooseArticle(name)))

    @router.post("/teach", status_code=204)
    def teach(name: Text, metres: Annotated[float, Body(gt=0, le=1000)] = 2.0) -> None:
        teacher.start(name, metres)

    @router.post("/teach/cancel", status_code=204)
    def cancel_teaching() -> None:
        teacher.cancel()

    @router.post("/defects/{defect_id}/review", status_code=204)
    def review(request: Request, defect_id: Id, verdict: Annotated[ReviewVerdict, Body()], label: Text = "") -> None:
        place = request.client.host if request.client else "the page"
        reviewer = f"{http.user} at {place}" if http.password_file else place
        add_review(shelf.data_dir, defect_id, verdict, label, reviewer, time.time(), shelf.config.line.classes)

    return router


def _as_json(snapshot: Snapshot) -> Response:
    return Response(msgspec.json.encode(snapshot), media_type="application/json")
