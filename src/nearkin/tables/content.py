"""A file's bytes, unpacked, and its text as numbered lines."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from nearkin.errors import InputError
from nearkin.tables.limits import LONGEST_LINE, check_size, check_unpacked
from nearkin.tables.names import quoted

BLOCK = 1 << 22
UNPACKERS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}


def file_bytes(path: Path) -> bytes:
    """Return what `path` holds, unpacked if it is compressed. `-` is standard input."""
    if str(path) == "-":
        data = _drain(sys.stdin.buffer, check_size)
    elif path.is_file():
        check_size(path.stat().st_size)
        data = path.read_bytes()
    else:
        with path.open("rb") as stream:
            data = _drain(stream, check_size)
    for magic, unpacker in UNPACKERS.items():
        if re.match(magic, data):
            return _unpacked(io.BytesIO(data), unpacker)
    return data


def as_utf8(data: bytes, encoding: str | None) -> bytes:
    """Return text that is in `encoding` as valid UTF-8, without a byte-order mark."""
    advice = "Name its encoding with --encoding, such as cp1252, utf-16 or gb18030."
    try:
        if encoding is not None:
            data = data.decode(encoding).encode()
        elif not data.isascii():
            data.decode()
    except LookupError as error:
        raise InputError(f"--encoding {quoted(encoding or '')} is not a text encoding.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"Line {line:,} is not {encoding or 'UTF-8'} text. {advice}") from error
    if b"\0" in data[:2]:
        raise InputError(f"It is not UTF-8 text. {advice}")
    return data.removeprefix(codecs.BOM_UTF8)


def with_line_feeds(data: bytes) -> bytes:
    """Return text whose lines Polars can tell, as it cannot if they end in CR alone."""
    return data if b"\n" in data else data.replace(b"\r", b"\n")


def lines_of(data: bytes) -> Iterator[str]:
    """Yield the lines of UTF-8 `data`, whichever line ends it has, each ending in a newline."""
    stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), 1):
        if len(line) > LONGEST_LINE:
            raise InputError(f"Line {number:,} is past the limit of {LONGEST_LINE:,} characters.")
        yield line


def _unpacked(packed: io.BytesIO, unpacker: Callable[[io.BytesIO], Any]) -> bytes:
    try:
        return _drain(unpacker(packed), lambda size: check_unpacked(size, packed.tell()))
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"It is cut short or damaged ({error}).") from error


def _drain(stream: Any, check: Callable[[int], None]) -> bytes:
    content = io.BytesIO()
    while block := stream.read(BLOCK):
        content.write(block)
        check(content.tell())
    return content.getvalue()
