"""The HTTP application: the routes that monitoring reads, and the page's behind the access control."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from flawline.config import LineConfig
from flawline.errors import LineError
from flawline.hmi.access import AccessControl
from flawline.hmi.actions import action_routes
from flawline.hmi.downloads import download_routes
from flawline.hmi.live import LiveView
from flawline.hmi.login import read_password
from flawline.hmi.metrics import LineCollector
from flawline.hmi.pages import page_routes, render
from flawline.hmi.roll_cache import RollCache
from flawline.hmi.roll_dialogs import roll_dialog_routes
from flawline.hmi.status import LineClient
from flawline.hmi.teaching import TeachingJob
from flawline.ipc.client import LineUnreachable, ask
from flawline.quality.rolls import NotFound


def build_app(config: LineConfig, config_path: Path) -> FastAPI:
    app = FastAPI(openapi_url=None)
    line, roll_cache, teaching = LineClient(config), RollCache(config, config_path), TeachingJob(config, config_path)
    collector = LineCollector(config, roll_cache.present)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(collector), media_type=CONTENT_TYPE_LATEST)

    @app.get("/healthz")
    def health() -> Response:
        """200 exactly while the PLC sees "inspection OK"."""
        try:
            line = ask(config, timeout_s=1)
        except LineUnreachable:
            return JSONResponse({"inspection_ok": False, "fault": "service"}, 503)
        return JSONResponse(
            {"inspection_ok": line.inspection_ok, "fault": line.fault.label}, 200 if line.inspection_ok else 503
        )

    def refuse(request: Request, error: Exception) -> Response:
        text, status = _explain(error)
        if request.url.path.startswith(("/api/", "/parts/")):
            return JSONResponse({"error": text}, status)
        return render("error", status, config=config, error=text)

    for kind in (LineError, OSError, RequestValidationError):
        app.add_exception_handler(kind, refuse)
    app.include_router(page_routes(line, roll_cache, teaching, LiveView(config)))
    app.include_router(roll_dialog_routes(roll_cache))
    app.include_router(action_routes(line, roll_cache, teaching))
    app.include_router(download_routes(roll_cache))
    app.mount("/static", StaticFiles(packages=[("flawline.hmi", "static")]))
    app.mount("/shared", StaticFiles(packages=[("flawline.quality", "static")]))
    app.add_middleware(AccessControl, user=config.http.user, password=read_password(config.http))
    return app


def _explain(error: Exception) -> tuple[str, int]:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg'].removeprefix('Value error, ')}.", 422
    return str(error), 404 if isinstance(error, NotFound) else 503 if isinstance(error, LineUnreachable) else 400
