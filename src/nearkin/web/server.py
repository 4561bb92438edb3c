"""Running the review's server until the user is done."""

import socket
import webbrowser
from threading import Thread

import uvicorn

from nearkin.errors import InputError
from nearkin.report import terminal
from nearkin.report.presenter import ReviewPresenter
from nearkin.report.view import RunContext
from nearkin.web.guard import HOST, Guard
from nearkin.web.pages import Pages


def serve(
    presenter: ReviewPresenter, context: RunContext, show: int, port: int, browse: bool
) -> None:
    """Serve a review on loopback, and return when its page says Finish.

    The page shows at least `show` columns at first. A `port` of 0 takes any free one, and with
    `browse` the page is opened in the user's browser.
    """

    def finish() -> None:
        server.should_exit = True

    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        message = f"Cannot listen on port {port}: {error.strerror}. Leave out --port."
        raise InputError(message) from error
    with listener:
        app = Guard(Pages(presenter, context, show, finish).app, listener.getsockname()[1])
        # There is no access log, since each address holds the token.
        config = uvicorn.Config(
            app, access_log=False, log_level="error", lifespan="off", ws="none", proxy_headers=False
        )
        server = uvicorn.Server(config)
        address = terminal.plain(f"Review at {app.address}", "bold")
        terminal.console(stderr=True).print(address, soft_wrap=True)
        terminal.notify(["Press Finish on the page, or Ctrl-C here, to stop."])
        if browse:
            Thread(target=webbrowser.open, args=[app.one_time_address], daemon=True).start()
        server.run([listener])
