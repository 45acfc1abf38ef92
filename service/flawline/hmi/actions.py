"""The JSON interface: the line's state, the rolls, and every button of the page."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query, Request, Response

from flawline.hmi.roll_cache import RollCache
from flawline.hmi.status import LineClient
from flawline.hmi.teaching import TeachingJob
from flawline.ipc.client import LineUnreachable
from flawline.ipc.messages import Acknowledge, ChooseArticle, NewRoll, Snapshot
from flawline.quality.report import summary
from flawline.quality.reviews import ReviewVerdict, add_review
from flawline.quality.rolls import newest_rolls, reading

MAX_ID = 2**62
Id = Annotated[int, Path(ge=0, le=MAX_ID)]
Before = Annotated[int | None, Query(ge=0, le=MAX_ID)]
Text = Annotated[str, Body(embed=True, max_length=1000)]


def action_routes(line: LineClient, roll_cache: RollCache, teaching: TeachingJob) -> APIRouter:
    router = APIRouter(prefix="/api")
    http = roll_cache.config.http

    @router.get("/status")
    def status() -> Response:
        if (now := line.now()) is None:
            raise LineUnreachable("The line does not answer.")
        return _as_json(now)

    @router.get("/rolls")
    def rolls(search: str = "", before: Before = None, count: Annotated[int, Query(ge=1, le=100)] = 20) -> Any:
        with reading(roll_cache.data_dir) as database:
            ids = newest_rolls(database, count, search=search, before=before)
        return [summary(roll) for roll in roll_cache.each(ids)]

    @router.post("/acknowledge")
    def acknowledge(stop_number: Annotated[int | None, Body(embed=True, ge=0, le=MAX_ID)] = None) -> Response:
        return _as_json(line.send(Acknowledge(stop_number)))

    @router.post("/new-roll")
    def new_roll(name: Text = "") -> Response:
        return _as_json(line.send(NewRoll(name)))

    @router.post("/article")
    def article(name: Text) -> Response:
        return _as_json(line.send(ChooseArticle(name)))

    @router.post("/teach", status_code=204)
    def teach(name: Text, metres: Annotated[float, Body(gt=0, le=1000)] = 2.0) -> None:
        teaching.start(name, metres)

    @router.post("/teach/cancel", status_code=204)
    def cancel_teaching() -> None:
        teaching.cancel()

    @router.post("/defects/{defect_id}/review", status_code=204)
    def review(request: Request, defect_id: Id, verdict: Annotated[ReviewVerdict, Body()], label: Text = "") -> None:
        place = request.client.host if request.client else "the page"
        reviewer = f"{http.user} at {place}" if http.password_file else place
        add_review(
            roll_cache.data_dir, defect_id, verdict, label, reviewer, time.time(), roll_cache.config.line.classes
        )

    return router


def _as_json(snapshot: Snapshot) -> Response:
    return Response(snapshot.to_json(), media_type="application/json")
