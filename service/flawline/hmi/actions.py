"""The JSON interface: the line's state, the rolls, and every button of the page."""

import time
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError

from flawline.hmi.bodies import (
    MAX_ID,
    AcknowledgeBody,
    ArticleBody,
    ChangeBody,
    CorrectionBody,
    GapBody,
    NewRollBody,
    RequestBody,
    ReviewBody,
    TeachBody,
    refusal_of_keys,
)
from flawline.hmi.roll_cache import RollCache
from flawline.hmi.status import LineClient
from flawline.hmi.teaching import TeachingJob
from flawline.ipc.client import LineUnreachable
from flawline.ipc.messages import Acknowledge, ChooseArticle, NewRoll, Snapshot
from flawline.quality.changes import author_of, clean_text, correct_roll, regrade_roll, state_gap_length
from flawline.quality.report import summary
from flawline.quality.reviews import add_review
from flawline.quality.rolls import newest_rolls, reading

Id = Annotated[int, Path(ge=0, le=MAX_ID)]
Before = Annotated[int | None, Query(ge=0, le=MAX_ID)]


def action_routes(line: LineClient, roll_cache: RollCache, teaching: TeachingJob) -> APIRouter:
    router = APIRouter(prefix="/api", dependencies=[Depends(_refuse_unknown_query)])
    http = roll_cache.config.http

    def author(request: Request, name: str = "") -> str:
        place = request.client.host if request.client else "the page"
        return author_of(name, f"{http.user} at {place}" if http.password_file else place)

    def summary_of(roll_id: int) -> dict[str, Any]:
        with roll_cache.open(roll_id) as (_, roll):
            return summary(roll)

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
    def acknowledge(body: AcknowledgeBody | None = None) -> Response:
        return _as_json(line.send(Acknowledge(body.stop_number, body.loss) if body else Acknowledge()))

    @router.post("/new-roll")
    def new_roll(body: NewRollBody | None = None) -> Response:
        return _as_json(line.send(NewRoll(**{key: clean_text(key, text) for key, text in body or ()})))

    @router.post("/article")
    def article(body: ArticleBody) -> Response:
        return _as_json(line.send(ChooseArticle(body.name)))

    @router.post("/teach", status_code=204)
    def teach(body: TeachBody) -> None:
        teaching.start(body.name, body.metres)

    @router.post("/teach/cancel", status_code=204)
    def cancel_teaching(_: RequestBody | None = None) -> None:
        teaching.cancel()

    @router.post("/defects/{defect_id}/review", status_code=204)
    def review(request: Request, defect_id: Id, body: ReviewBody) -> None:
        classes = roll_cache.config.line.classes
        add_review(roll_cache.data_dir, defect_id, body.verdict, body.label, author(request), time.time(), classes)

    @router.post("/rolls/{roll_id}/correct")
    def correct(request: Request, roll_id: Id, body: CorrectionBody) -> Any:
        details = body.model_dump(exclude_unset=True, exclude={"by"})
        correct_roll(roll_cache.config, roll_id, details, author(request, body.by), time.time())
        return summary_of(roll_id)

    @router.post("/rolls/{roll_id}/regrade")
    def regrade(request: Request, roll_id: Id, body: ChangeBody | None = None) -> Any:
        regrade_roll(roll_cache.config, roll_id, author(request, body.by if body else ""), time.time())
        return summary_of(roll_id)

    @router.post("/rolls/{roll_id}/gaps/{gap_id}")
    def gap_length(request: Request, roll_id: Id, gap_id: Id, body: GapBody) -> Any:
        state_gap_length(roll_cache.data_dir, roll_id, gap_id, body.passed_mm, author(request, body.by), time.time())
        return summary_of(roll_id)

    return router


def _refuse_unknown_query(request: Request) -> None:
    """A GET that takes no keys loses nothing by them, and some clients add one to get past caches."""
    known = [field.name for field in request.scope["route"].dependant.query_params]
    if (known or request.method != "GET") and (refusal := refusal_of_keys(request.query_params, known)):
        raise RequestValidationError([{"loc": ("query",), "msg": refusal}])


def _as_json(snapshot: Snapshot) -> Response:
    return Response(snapshot.to_json(), media_type="application/json")
