"""Ctrl-C that works even while Numba compiles or Polars reads.

Python acts on a signal only between its own instructions, and Numba's callbacks swallow the
exception. So a thread hears the signal too, and ends the process if it has not ended by itself.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

INTERRUPTED = 128 + signal.SIGINT
_SECONDS_TO_TIDY_UP = 0.5
_SHOW_CURSOR = b"\x1b[?25h\n"


@contextmanager
def prompt_interrupts() -> Iterator[None]:
    """Exit with 130 and no traceback soon after Ctrl-C, whatever the body is doing."""
    listener, speaker = socket.socketpair()
    speaker.setblocking(False)
    heard = threading.Event()
    watcher = threading.Thread(target=_watch, args=(listener, heard), daemon=True)
    watcher.start()
    usual_hook, usual_descriptor = sys.unraisablehook, signal.set_wakeup_fd(speaker.fileno())

    def quiet_hook(problem: Any) -> None:
        if not isinstance(problem.exc_value, KeyboardInterrupt) and not heard.is_set():
            usual_hook(problem)

    sys.unraisablehook = quiet_hook
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception:
        # An interrupted import or compilation can surface as any error at all.
        if heard.wait(0.05):
            sys.exit(INTERRUPTED)
        raise
    finally:
        signal.set_wakeup_fd(usual_descriptor)
        sys.unraisablehook = usual_hook
        speaker.close()


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Let Ctrl-C end only the body, for one that waits in Python and is meant to be ended so."""
    watched = signal.set_wakeup_fd(-1)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.set_wakeup_fd(watched)


def _watch(listener: socket.socket, heard: threading.Event) -> None:
    with listener:
        while signals := listener.recv(64):
            if signal.SIGINT in signals:
                heard.set()
                time.sleep(_SECONDS_TO_TIDY_UP)
                if os.isatty(2):
                    os.write(2, _SHOW_CURSOR)  # A progress bar may have hidden it.
                os._exit(INTERRUPTED)
