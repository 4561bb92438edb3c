"""Ctrl-C that works even while Numba compiles or Polars reads.

Python acts on a signal only between its own instructions, and Numba's callbacks swallow the
exception. So a thread waits for the signal too, and ends the process if it has not ended by itself.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

INTERRUPTED = 128 + signal.SIGINT
_SECONDS_TO_TIDY_UP = 0.5
_SHOW_CURSOR = b"\x1b[?25h\n"


@contextmanager
def exit_on_interrupt() -> Iterator[None]:
    """Exit with 130 and no traceback soon after Ctrl-C, whatever the body is doing."""
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    interrupted = threading.Event()
    threading.Thread(target=_watch, args=(reader, interrupted), daemon=True).start()
    usual_hook, usual_descriptor = sys.unraisablehook, signal.set_wakeup_fd(writer.fileno())

    def quiet_hook(problem: Any) -> None:
        if not isinstance(problem.exc_value, KeyboardInterrupt) and not interrupted.is_set():
            usual_hook(problem)

    sys.unraisablehook = quiet_hook
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except Exception:
        # An interrupted import or compilation can surface as any error at all.
        if interrupted.wait(0.05):
            sys.exit(INTERRUPTED)
        raise
    finally:
        signal.set_wakeup_fd(usual_descriptor)
        sys.unraisablehook = usual_hook
        writer.close()


class _Signalled(BaseException):
    """Raised by a signal's handler, to leave the body of `until_signalled`."""


@contextmanager
def until_signalled(*signals: int) -> Iterator[None]:
    """Let these signals end only the body, so that the program can go on to write its results."""

    def leave(*_: Any) -> None:
        raise _Signalled

    with ExitStack() as undo:
        if signal.SIGINT in signals:  # The watching thread would end the process.
            undo.callback(signal.set_wakeup_fd, signal.set_wakeup_fd(-1))
        for number in signals:
            undo.callback(signal.signal, number, signal.signal(number, leave))
        with suppress(_Signalled):
            yield


def _watch(reader: socket.socket, interrupted: threading.Event) -> None:
    with reader:
        while signals := reader.recv(64):
            if signal.SIGINT in signals:
                interrupted.set()
                time.sleep(_SECONDS_TO_TIDY_UP)
                if os.isatty(2):
                    os.write(2, _SHOW_CURSOR)  # A progress bar may have hidden it.
                os._exit(INTERRUPTED)
