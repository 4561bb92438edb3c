"""Keeping a review's steps on disk, through crashes and beside other processes."""

import json
import os
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

from nearkin.errors import DAMAGE, InputError
from nearkin.io.writing import REVIEW_FORMAT
from nearkin.review.file_format import Header, History

_OPENING = f'{{"format":"{REVIEW_FORMAT}"'.encode()
Lines = list[dict[str, Any]]


class Journal:
    """One saved review. It only grows, and each change is made under a lock on the file."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.history: History | None = None  # until the file has begun
        self._known = b""  # the part of the file that `history` holds

    def read(self) -> History:
        """Read the file, which is not changed and need not be writable."""
        with self._locked("rb"):
            if not self.history:
                raise InputError(f"{self.path} holds no review yet.")
            return self.history

    def header(self) -> Header | None:
        """The header, if the file has begun."""
        with self._locked("rb") if self.path.exists() else nullcontext():
            return self.history.header if self.history else None

    @contextmanager
    def appending(self, create: bool = False) -> Iterator[Lines]:
        """Take in what others have added, and keep them out while a block lists the lines to write.

        The lines are written even if the block fails later, so that Ctrl-C loses no answer.
        """
        with self._locked("r+b", os.O_CREAT if create else 0) as file:
            lines: Lines = []
            try:
                yield lines
            finally:
                if lines:
                    self._append(file, lines)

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
            message = f"Cannot use the saved review {self.path}: {error.strerror}."
            raise InputError(message) from error

    def _append(self, file: BinaryIO, lines: Lines) -> None:
        texts = [json.dumps(line, allow_nan=False, default=str) for line in lines]
        content = ("\n".join(texts) + "\n").encode()
        if self._known and not self._known.endswith(b"\n"):
            content = b"\n" + content
        file.seek(len(self._known))
        file.truncate()  # a torn last line
        try:
            while content:
                content = content[file.write(content) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(len(self._known))
            raise
        if not self._known:
            _sync_folder(self.path.resolve().parent)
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
                        self._take(json.loads(line))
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

    def _take(self, record: Any) -> None:
        if self.history and "format" not in record:
            self.history.take(record)
        else:
            self.history = History.parse(record)


def _sync_folder(folder: Path) -> None:
    """Make a new file's name last through a power cut. Windows has no such call."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
