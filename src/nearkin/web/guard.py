"""Access control for the review's server, which answers only its own pages with their token."""

import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

HOST = "127.0.0.1"


class Guard:
    """Middleware that refuses a foreign Host, a foreign Origin and a missing or wrong token.

    The browser is started with a ticket that works once, not with the token, since other users of
    a machine can read its command lines.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._token = app, secrets.token_urlsafe(32)
        self._ticket: str | None = secrets.token_urlsafe(32)
        self.address = f"http://{HOST}:{port}/?token={self._token}"
        self.one_time_address = f"http://{HOST}:{port}/?ticket={self._ticket}"
        self._hosts = {name if port == 80 else f"{name}:{port}" for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._intercept(HTTPConnection(scope)) or self._app)(scope, receive, send)

    def _intercept(self, request: HTTPConnection) -> Response | None:
        if (host := request.headers.get("host")) not in self._hosts:
            return PlainTextResponse("This server answers only under its own address.", 403)
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return PlainTextResponse("This server does not answer other sites.", 403)
        if _matches(request.query_params.get("ticket"), self._ticket):
            self._ticket = None
            return RedirectResponse(self.address, 303)
        if not _matches(request.query_params.get("token"), self._token):
            advice = "Open the whole address that nearkin printed, with its token."
            return PlainTextResponse(advice, 403)
        return None


def _matches(given: str | None, secret: str | None) -> bool:
    """Compare in constant time, so that the time taken reveals nothing of the secret."""
    if given is None or secret is None:
        return False
    return secrets.compare_digest(given.encode(), secret.encode())
