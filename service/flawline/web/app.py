"""The routes that monitoring reads."""

from pathlib import Path

from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from flawline.client import LineSilent, ask
from flawline.config import LineConfig
from flawline.web.metrics import LineCollector


def build_app(config: LineConfig, config_path: Path) -> FastAPI:
    app = FastAPI(openapi_url=None)
    collector = LineCollector(config)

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

    return app
