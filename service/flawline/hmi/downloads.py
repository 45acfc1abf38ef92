"""The files that the page offers: reports, defects' pictures, and the labelled ones for training."""

import mimetypes
import threading

from fastapi import APIRouter, Response

from flawline.hmi.actions import Id
from flawline.hmi.roll_cache import RollCache
from flawline.quality.crops import zip_crops
from flawline.quality.report import FORMATS, hides_as_csv
from flawline.quality.rolls import NotFound, read_picture, reading

_REPORTS = {f"report{suffix}": writer for suffix, writer in FORMATS.items()} | {"hides.csv": hides_as_csv}
_REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"


def download_routes(roll_cache: RollCache) -> APIRouter:
    router = APIRouter()
    one_at_a_time = threading.Lock()  # Each is built in memory.

    @router.get("/rolls/{roll_id}/{name}")
    def report(roll_id: Id, name: str) -> Response:
        if name not in _REPORTS:
            raise NotFound(f"A roll has these files: {', '.join(_REPORTS)}.")
        with one_at_a_time, roll_cache.open(roll_id) as (database, roll):
            return _file(f"roll-{roll_id}-{name}", _REPORTS[name](database, roll))

    @router.get("/labelled.zip")
    def labelled() -> Response:
        with one_at_a_time, reading(roll_cache.data_dir) as database:
            return _file("labelled.zip", zip_crops(database))

    @router.get("/defects/{defect_id}.png")
    def picture(defect_id: Id) -> Response:
        """The page's links to it change when it may have changed."""
        with reading(roll_cache.data_dir) as database:
            if (png := read_picture(database, defect_id)) is None:
                raise NotFound(f"There is no picture of defect {defect_id}.")
        return Response(png, media_type="image/png", headers={"Cache-Control": "private, max-age=3600"})

    return router


def _file(name: str, content: bytes) -> Response:
    headers = {
        "Content-Disposition": f'{"inline" if name.endswith(".html") else "attachment"}; filename="{name}"',
        "Content-Security-Policy": _REPORT_POLICY,
    }
    return Response(content, media_type=mimetypes.guess_type(name)[0], headers=headers)
