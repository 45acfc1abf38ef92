"""Who may use the page: the login, and keeping other sites' pages out."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from flawline.hmi.login import admits
from flawline_drivers.settings import Endpoint

OPEN_PATHS = ("/healthz", "/metrics")
MAX_BODY_BYTES = 4096

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class AccessControl:
    def __init__(self, app: ASGIApp, user: str, password: str | None) -> None:
        self._app, self._user, self._password = app, user, password

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        refusal = None if scope["path"] in OPEN_PATHS else self._refusal(scope["method"], Headers(scope=scope))
        await (refusal or self._app)(scope, receive, send_guarded)

    def _refusal(self, method: str, headers: Headers) -> Response | None:
        host, reads = headers.get("host", ""), method in ("GET", "HEAD")
        # A site can point a name of its own at 127.0.0.1, and the browser then takes this page for part of that site.
        if self._password is None and not Endpoint(re.sub(r":\d+$", "", host).strip("[]").lower(), 0).is_loopback:
            return PlainTextResponse("Open the page as localhost or 127.0.0.1, or set http.password_file.", 403)
        is_link = reads and headers.get("sec-fetch-mode") == "navigate"
        if _from_elsewhere(headers, host) and not is_link:
            return PlainTextResponse("Another site's page cannot use this one.", 403)
        if self._password is not None and not admits(headers.get("authorization", ""), self._user, self._password):
            challenge = {"WWW-Authenticate": 'Basic realm="Flawline", charset="UTF-8"'}
            return PlainTextResponse("Log in with the line's http.user and its password.", 401, challenge)
        if reads:
            return None
        # No browser sends this type to another site without asking it first.
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return PlainTextResponse("Send JSON, with the header Content-Type: application/json.", 415)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse(f"Send at most {MAX_BODY_BYTES} bytes, with a Content-Length.", 413)
        return None


def _from_elsewhere(headers: Headers, host: str) -> bool:
    """Browsers send Sec-Fetch-Site only to loopback and over TLS."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return "origin" in headers and headers["origin"].partition("://")[2] != host
