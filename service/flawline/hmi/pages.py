"""The pages, and the parts of them that refresh by themselves."""

import base64
from dataclasses import replace
from typing import Annotated, Literal
from urllib.parse import urlencode

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from flawline.errors import LineError
from flawline.hmi.actions import Before, Id
from flawline.hmi.gallery import read_gallery
from flawline.hmi.live import LiveView
from flawline.hmi.roll_cache import RollCache
from flawline.hmi.status import LineClient, banner
from flawline.hmi.teaching import TeachingJob
from flawline.quality.points import UNITS, defect_points, scores_in_each
from flawline.quality.reviews import labels_in_use, read_defect, read_reviews
from flawline.quality.roll_map import between, draw_map
from flawline.quality.rolls import find_roll, newest_rolls, read_events, reading
from flawline.quality.templating import templates

LIVE_BOXES = 100
NEWEST_DEFECTS = 6
GALLERY_SIZE = 24
ROLLS_ON_PAGE = 20
TABLE_ROWS = 30

Millimetres = Annotated[float, Query(ge=0, le=1e12)]


def render(name: str, status_code: int = 200, **values: object) -> Response:
    return HTMLResponse(templates().get_template(f"hmi/templates/{name}.html").render(values), status_code)


def page_routes(line: LineClient, roll_cache: RollCache, teaching: TeachingJob, live: LiveView) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    def line_page() -> Response:
        try:
            with roll_cache.open(None) as (database, roll):
                newest = read_gallery(database, roll.roll.id, NEWEST_DEFECTS).defects
                return render("line", config=roll_cache.config, roll=roll, map=draw_map(roll), newest=newest)
        except LineError as error:
            return render("line", config=roll_cache.config, roll=None, error=str(error))

    @router.get("/parts/status")
    def status() -> Response:
        now, config = line.now(), roll_cache.config
        unit = UNITS[config.roll_settings(now.article if now else "").grading.units]
        return render("status", config=config, now=now, banner=banner(now), unit=unit, teaching=teaching.status)

    @router.get("/parts/live")
    def live_view() -> Response:
        now = line.now()
        if now and (picture := live.latest(now.roll_start_mm + now.position_mm)) and (roll := roll_cache.present()):
            start_mm = roll.roll.start_mm
            window = replace(
                picture.window, from_mm=picture.window.from_mm - start_mm, to_mm=picture.window.to_mm - start_mm
            )
            marks = window.marks(between(roll.stored.defects, window.from_mm, window.to_mm)[-LIVE_BOXES:])
            return render("live", roll=roll, window=window, marks=marks, jpeg=base64.b64encode(picture.jpeg).decode())
        return render("live", jpeg="")

    @router.get("/parts/repeat")
    def latest_repeat() -> Response:
        roll = roll_cache.present()
        return render("repeat", repeat=roll and max(roll.repeats, key=lambda r: r.along_mm + r.length_mm, default=None))

    @router.get("/parts/articles")
    def articles() -> Response:
        return render("articles", now=line.now())

    @router.get("/rolls")
    def rolls_page(search: str = "", before: Before = None) -> Response:
        with reading(roll_cache.data_dir) as database:
            ids = newest_rolls(database, ROLLS_ON_PAGE + 1, search=search.strip(), before=before)
            reviewed = database.execute("SELECT 1 FROM reviews").fetchone() is not None
        rolls = roll_cache.each(ids[:ROLLS_ON_PAGE])
        older = urlencode({"search": search, "before": ids[-2]}) if len(ids) > ROLLS_ON_PAGE else ""
        return render("rolls", config=roll_cache.config, rolls=rolls, search=search, older=older, reviewed=reviewed)

    @router.get("/rolls/present")
    def present_roll() -> Response:
        with reading(roll_cache.data_dir) as database:
            return RedirectResponse(f"/rolls/{find_roll(database, None)}")

    @router.get("/rolls/{roll_id}")
    def roll_page(
        request: Request,
        roll_id: Id,
        from_mm: Millimetres = 0.0,
        to_mm: Millimetres | None = None,
        label: str = "",
        review: Literal["all", "new", "kept", "rejected"] = "all",
        page: Annotated[int, Query(ge=1, le=10**6)] = 1,
    ) -> Response:
        def link(**changes: object) -> str:
            query = {**request.query_params, "page": None, **changes}
            return f"/rolls/{roll_id}?{urlencode({key: value for key, value in query.items() if value})}"

        with roll_cache.open(roll_id) as (database, roll):
            drawn = draw_map(roll, from_mm, to_mm or np.inf)
            window, recorded = None, roll.positions.recorded
            if from_mm or to_mm:
                window = replace(
                    drawn.window, from_mm=recorded(drawn.window.from_mm), to_mm=recorded(drawn.window.to_mm)
                )
            return render(
                "roll",
                config=roll_cache.config,
                roll=roll,
                map=drawn,
                zoomed=window is not None,
                gallery=read_gallery(
                    database, roll_id, GALLERY_SIZE, page=page, window=window, label=label, review=review
                ),
                chosen={"label": label, "review": review, "page": page},
                link=link,
                reviews=read_reviews(database, roll_id, TABLE_ROWS)[::-1],
                events=read_events(database, roll_id, TABLE_ROWS)[::-1],
                most=TABLE_ROWS,
            )

    @router.get("/parts/rolls/{roll_id}")
    def analysis(roll_id: Id) -> Response:
        with roll_cache.open(roll_id) as (_, roll):
            return render("analysis", roll=roll, most=TABLE_ROWS)

    @router.get("/parts/defects/{defect_id}")
    def defect_card(defect_id: Id) -> Response:
        with reading(roll_cache.data_dir) as database:
            roll_id = read_defect(database, defect_id)["roll_id"]
        with roll_cache.open(roll_id) as (database, roll):
            own = roll.defects[roll.defects["id"] == defect_id]
            return render(
                "defect",
                roll=roll,
                defect=read_defect(database, defect_id),
                points=defect_points(own, roll.grading).sum(),
                in_each=scores_in_each(own["length_mm"], roll.grading).any(),
                labels=labels_in_use(database, roll.config.line.classes),
            )

    return router
