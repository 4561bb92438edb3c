"""The review's page, and the requests that it makes."""

import re
import secrets
import tempfile
import threading
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import Any, get_args

from jinja2 import StrictUndefined
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from nearkin.errors import InputError, check_choice
from nearkin.io.writing import write_frame
from nearkin.report.html import templates
from nearkin.report.presenter import ReviewPresenter
from nearkin.report.view import QueryMode, RunContext
from nearkin.report.views.explanation import rule_block
from nearkin.report.views.review import VIEW, ways_to_go_on
from nearkin.report.wording import printable
from nearkin.review.file_format import Answer

_FEWEST_SHOWN = 30  # A page has more room than a terminal.
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class Pages:
    """The routes of one review.

    An answer names its row, and an undo names the step that the page showed, so a request that is
    repeated or comes from a stale tab changes nothing.
    """

    def __init__(
        self, presenter: ReviewPresenter, context: RunContext, show: int, finish: Callable[[], None]
    ) -> None:
        self._presenter, self._review = presenter, presenter.review
        self._show, self._on_finish = max(show, _FEWEST_SHOWN), finish
        self._context, self._lock = context, threading.Lock()
        self._templates = templates("nearkin.web", undefined=StrictUndefined)
        self._templates.globals.update(review=self._review, title=context.title("Review"))
        self._templates.filters["words"] = re.compile("(?<=[_.])").split
        self.app = Starlette()
        self._route("GET", "/", self._page)
        self._route("GET", "/findings", self._findings)
        self._route("GET", "/members.csv", self._download)
        self._route("POST", "/answer/{row:int}/{answer}", self._answer)
        self._route("POST", "/undo/{step:int}", self._undo)
        self._route("POST", "/ask/{mode}", self._ask)
        self._route("POST", "/seed/{reference:path}", self._add_seed)
        self._route("POST", "/finish", self._finish)

    def _route(self, method: str, path: str, respond: Callable[..., Response]) -> None:
        def endpoint(request: Request) -> Response:
            try:
                with self._lock:
                    self._review.refresh()
                    response = respond(**request.path_params)
            except InputError as error:
                response = PlainTextResponse(printable(str(error)), 400)
            response.headers.update(_HEADERS)
            return response

        self.app.add_route(path, endpoint, [method])

    def _page(self) -> Response:
        nonce = secrets.token_urlsafe(16)
        response = self._question(True, "", "page.html", nonce=nonce)
        response.headers["Content-Security-Policy"] = _CONTENT_SECURITY_POLICY.format(nonce)
        return response

    def _findings(self) -> Response:
        finds = [0, *accumulate(answer == "yes" for answer in self._review.answers.values())]
        rule = rule_block(self._review.explanation)
        return self._render("findings.html", finds=finds, rule=rule)

    def _download(self) -> Response:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "members.csv")
            write_frame(VIEW.rows(self._review, True), path)
            headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
            return Response(path.read_bytes(), headers=headers, media_type="text/csv")

    def _answer(self, row: int, answer: Answer) -> Response:
        return self._question(*self._presenter.record(row, answer))

    def _undo(self, step: int) -> Response:
        return self._question(*self._presenter.undo(step))

    def _ask(self, mode: QueryMode) -> Response:
        check_choice("mode", mode, get_args(QueryMode))
        self._presenter = self._presenter._replace(mode=mode)
        return self._question(True, "")

    def _add_seed(self, reference: str) -> Response:
        outcome = self._presenter.add_seed(reference)
        self._presenter = self._presenter._replace(mode="likely")
        return self._question(*outcome)

    def _finish(self) -> Response:
        self._on_finish()
        return self._render("finished.html", advice=ways_to_go_on(self._review, self._context))

    def _question(
        self, succeeded: bool, message: str, template: str = "question.html", **more: Any
    ) -> Response:
        """Render the next question, with a `message` on how the last request ended."""
        more |= {"question": self._presenter.question(), "show": self._show}
        return self._render(template, succeeded=succeeded, message=message, **more)

    def _render(self, template: str, **variables: Any) -> Response:
        html = self._templates.get_template(template).render(variables, presenter=self._presenter)
        return HTMLResponse(html)
