"""Keeping a review's steps on disk, through crashes and beside other processes."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from nearkin.errors import DAMAGE, InputError
from nearkin.io.writing import REVIEW_FORMAT
from nearkin.models.rules.rule import Rule
from nearkin.review.file_format import Entry, Header, History

_OPENING = f'{{"format":"{REVIEW_FORMAT}"'.encode()
MoreFields = Callable[[History], dict[str, Any]]  # for a line, from the history that it ends


class Journal:
    """One saved review. It only grows, and each change is made under a lock on the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self._known = b""  # the part of the file that `history` holds
        self.history: History

    def read(self) -> History:
        """Read the file, which is not changed and need not be writable."""
        with self._locked("rb"):
            if not self._known:
                raise InputError(f"{self.path} holds no review yet.")
        return self.history

    def header(self) -> Header | None:
        """The header, if the file has begun."""
        if not self.path.exists():
            return None
        with self._locked("rb"):
            return self.history.header if self._known else None

    def start(self, header: Header, more: MoreFields) -> History:
        """Begin the file with `header` or, if it has begun, read it."""
        with self._locked("r+b", os.O_CREAT) as file:
            if not self._known:
                self._append(file, [header.fields() | more(History(header))])
                _sync_folder(self.path.resolve().parent)
        return self.history

    def add(
        self, history: History, decide: Callable[[], Sequence[Entry]], more: MoreFields
    ) -> Sequence[Entry]:
        """Read what others have added, and only then `decide` which steps to write."""
        with self._locked("r+b") as file:
            if history is not self.history:
                raise InputError(
                    f"{self.path} was migrated during the review. Start again to resume."
                )
            if steps := decide():
                lines = [step.fields() for step in steps]
                try:
                    lines[-1] |= more(history.after(steps))
                finally:  # Ctrl-C during a search must not lose the answers.
                    self._append(file, lines)
        return steps

    def keep_rule(self, rule: Rule, step: int, more: MoreFields) -> None:
        """Save the rule that was learned at `step`, unless the review has moved on since."""
        with self._locked("r+b") as file:
            if self.history.steps == step and self.history.rule != rule:
                self._append(file, [{"rule": rule.to_lists()} | more(self.history)])

    def upgrade(self, renewed: Callable[[History], History]) -> None:
        """Append one line that holds the whole migrated review, so that a crash loses nothing."""
        earlier = self.history
        with self._locked("r+b") as file:
            if self.history is earlier:  # Another process may have been quicker.
                self._append(file, [renewed(self.history).fields()])

    @property
    def is_writable(self) -> bool:
        return os.access(self.path, os.W_OK)

    @contextmanager
    def _locked(self, mode: str, flags: int = 0) -> Iterator[BinaryIO]:
        """Open and lock the file, and bring `history` up to date with it."""
        from filelock import lock_descriptor, unlock_descriptor  # slow to import

        if self.path.exists() and not self.path.is_file():
            raise InputError(f"{self.path} is not a file, so it cannot hold a review.")
        try:
            # Private to its owner, since it holds rows of the table.
            with open(self.path, mode, 0, opener=lambda p, f: os.open(p, f | flags, 0o600)) as file:
                # A reader is safe without the lock, which NFS gives only to writers. On Windows
                # it must wait its turn, since a locked file cannot be read there.
                if locking := file.writable() or os.name == "nt":
                    lock_descriptor(file.fileno(), poll_interval=0.005)
                try:
                    self._catch_up(file)  # type: ignore[arg-type]
                    yield file  # type: ignore[misc]
                finally:
                    if locking:
                        unlock_descriptor(file.fileno())
        except OSError as error:
            raise InputError(
                f"Cannot use the saved review {self.path}: {error.strerror}."
            ) from error

    def _append(self, file: BinaryIO, records: Sequence[dict[str, Any]]) -> None:
        texts = [json.dumps(record, allow_nan=False, default=str) for record in records]
        lines = ("\n".join(texts) + "\n").encode()
        if self._known and not self._known.endswith(b"\n"):
            lines = b"\n" + lines
        file.seek(len(self._known))
        file.truncate()  # a torn last line
        try:
            while lines:
                lines = lines[file.write(lines) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(len(self._known))
            raise
        self._catch_up(file)

    def _catch_up(self, file: BinaryIO) -> None:
        """Read the lines that `history` does not hold yet."""
        file.seek(0)
        opening = file.read(64)
        squeezed = opening.removeprefix(BOM_UTF8).replace(b" ", b"")[: len(_OPENING)]
        if not _OPENING.startswith(squeezed) or opening.isspace():
            raise InputError(f"{self.path} is not a saved review. It was left as it is.")
        content = opening + file.read()
        if not content.startswith(self._known):
            raise InputError(f"{self.path} was replaced during the review. Start again to resume.")
        end = len(self._known)
        try:
            for line in content[end:].splitlines(keepends=True):
                try:
                    if line.strip():
                        self._take(json.loads(line), is_header=not end)
                except DAMAGE as error:
                    unreadable = isinstance(error, json.JSONDecodeError | UnicodeDecodeError)
                    if unreadable and end + len(line) == len(content) and line[-1:] != b"\n":
                        break  # Its writer died, before anyone was told that it was saved.
                    number = content.count(b"\n", 0, end) + 1
                    why = f"it lacks {error}" if isinstance(error, KeyError) else error
                    raise InputError(
                        f"Cannot read line {number} of {self.path}: {why}. It was left as it is."
                    ) from error
                end += len(line)
        finally:
            self._known = content[:end]

    def _take(self, record: Any, is_header: bool) -> None:
        if is_header or "format" in record:
            self.history = History.parse(record)
        else:
            self.history.take(record)


def _sync_folder(folder: Path) -> None:
    """Make a new file's name last through a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
