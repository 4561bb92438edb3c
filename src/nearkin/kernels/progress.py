"""Progress on standard error: a bar in a terminal, a line now and then anywhere else."""

import sys
import time
from typing import Any

_QUIET_SECONDS = 0.3
_SECONDS_BETWEEN_LINES = 2.0


class Progress:
    """Shows nothing until a job has run long enough to be worth it."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _QUIET_SECONDS
        self._bar: Any = None

    def show(self, label: str, done: int, total: int) -> None:
        if time.monotonic() < self._due:
            return
        if sys.stderr.isatty():
            self._bar = self._bar or _start_bar()
            self._bar.update(self._bar.task_ids[0], description=label, completed=done, total=total)
        else:
            print(f"{label}: {done / max(total, 1):.0%}", file=sys.stderr, flush=True)
            self._due = time.monotonic() + _SECONDS_BETWEEN_LINES

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def _start_bar() -> Any:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("")
    bar.start()
    return bar
