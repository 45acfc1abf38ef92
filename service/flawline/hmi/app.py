"""The web application: the routes that monitoring reads, and the page's behind their guard."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from flawline.config import LineConfig
from flawline.errors import LineError
from flawline.hmi.actions import action_routes
from flawline.hmi.downloads import download_routes
from flawline.hmi.guard import Guard
from flawline.hmi.live import LiveView
from flawline.hmi.login import read_password
from flawline.hmi.metrics import LineCollector
from flawline.hmi.pages import page_routes, render
from flawline.hmi.roll_cache import Shelf
from flawline.hmi.status import LineLink
from flawline.hmi.teaching import Teacher
from flawline.ipc.client import LineSilent, ask
from flawline.quality.rolls import NotFound


def build_app(config: LineConfig, config_path: Path) -> FastAPI:
    app = FastAPI(openapi_url=None)
    line, shelf, teacher = LineLink(config), Shelf(config, config_path), Teacher(config, config_path)
    collector = LineCollector(config, shelf.present)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(collector), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    def health() -> Response:
        """200 exactly while the PLC sees "inspection OK"."""
        try:
            line = ask(config, timeout_s=1)
        except LineSilent:
            return JSONResponse({"inspection_ok": False, "fault": "service"}, 503)
        return JSONResponse(
            {"inspection_ok": line.inspection_ok, "fault": line.fault}, 200 if line.inspection_ok else 503
        )

    def refuse(request: Request, error: Exception) -> Response:
        text, status = _explain(error)
        if request.url.path.startswith(("/api/", "/parts/")):
            return JSONResponse({"error": text}, status)
        return render("error", status, config=config, error=text)

    for kind in (LineError, OSError, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    app.include_router(page_routes(line, shelf, teacher, LiveView(config)))
    app.include_router(action_routes(line, shelf, teacher))
    app.include_router(download_routes(shelf))
    app.mount("/static", StaticFiles(packages=[("flawline.hmi", "static")]))
    app.mount("/shared", StaticFiles(packages=[("flawline.quality", "static")]))
    app.add_middleware(Guard, user=config.http.user, password=read_password(config.http))
    return app


def _explain(error: Exception) -> tuple[str, int]:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}.", 422
    return str(error), 404 if isinstance(error, NotFound) else 503 if isinstance(error, LineSilent) else 400
