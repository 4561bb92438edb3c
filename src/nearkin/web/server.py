"""Running the review's server until the user is done."""

import socket
import threading
import webbrowser

import uvicorn

from nearkin.errors import InputError
from nearkin.report import terminal
from nearkin.report.dialogue import Dialogue
from nearkin.web.guard import HOST, Guard, Keys
from nearkin.web.pages import Pages


def serve(dialogue: Dialogue, show: int, port: int, browse: bool) -> None:
    """Serve a review on loopback, and return when its page says Finish.

    Args:
        dialogue: The review.
        show: How many columns the page shows at first, at least.
        port: The port, or 0 for any free one.
        browse: Whether to open the page in the user's browser.
    """

    def finish() -> None:
        server.should_exit = True

    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise InputError(
            f"Cannot listen on port {port}: {error.strerror}. Leave out --port."
        ) from error
    with listener:
        keys = Keys(listener.getsockname()[1])
        app = Guard(Pages(dialogue, show, finish).app, keys)
        # There is no access log, since each address holds the token.
        server = uvicorn.Server(
            uvicorn.Config(
                app,
                access_log=False,
                log_level="error",
                lifespan="off",
                ws="none",
                proxy_headers=False,
            )
        )
        address = terminal.plain(f"Review at {keys.address(token=keys.token)}", "bold")
        terminal.console(stderr=True).print(address, soft_wrap=True)
        terminal.notify(["Press Finish on the page, or Ctrl-C here, to stop."])
        if browse:
            ticket = keys.address(ticket=keys.ticket)
            threading.Thread(target=webbrowser.open, args=[ticket], daemon=True).start()
        server.run([listener])
