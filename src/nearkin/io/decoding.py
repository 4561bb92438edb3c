"""A file's bytes: decompressing them, recoding them as UTF-8, and scanning them."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from nearkin.errors import InputError
from nearkin.io.limits import LONGEST_LINE, check_size, check_unpacked
from nearkin.io.names import quoted

BLOCK = 1 << 22
SCAN_BLOCK = 1 << 18  # small enough to stay in the cache
DECOMPRESSORS: dict[bytes, Callable[[io.BytesIO], Iterator[bytes]]] = {
    rb"\x1f\x8b": lambda packed: _blocks(gzip.open(packed)),  # noqa: SIM115
    rb"BZh[1-9]1AY&SY": lambda packed: _concatenated_streams(packed, bz2.BZ2Decompressor),
    rb"\xfd7zXZ": lambda packed: _concatenated_streams(packed, lzma.LZMADecompressor),
}
# No text has these bytes, unless it opens with the byte-order mark of UTF-16 or UTF-32.
BINARY = re.compile(rb"(?s)(?!\xff\xfe|(\0\0)?\xfe\xff).{0,4096}?([\x01-\x08\x0e-\x19]|\0{8})")


def file_bytes(path: Path) -> bytes:
    """Return what `path` holds, decompressed if need be. `-` is standard input."""
    if str(path) == "-":
        data = _read_all(_blocks(sys.stdin.buffer), check_size)
    elif path.is_file():
        check_size(path.stat().st_size)
        data = path.read_bytes()
    else:  # A pipe or a device, whose size is unknown.
        with path.open("rb") as stream:
            data = _read_all(_blocks(stream), check_size)
    for magic, decompress in DECOMPRESSORS.items():
        if re.match(magic, data):
            return _decompress(io.BytesIO(data), decompress)
    return data


def as_utf8(data: bytes, encoding: str | None, errors: str = "strict") -> bytes:
    """Return text that is in `encoding` as valid UTF-8, without a byte-order mark."""
    try:
        if encoding is not None or not data.isascii():
            data = data.decode(encoding or "utf-8", errors).encode()
    except LookupError as error:
        raise InputError(f"--encoding {quoted(encoding or '')} is not a text encoding.") from error
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise _encoding_error(data, f"Line {line:,} is not {encoding or 'UTF-8'} text.") from error
    if b"\0" in data[:2]:
        raise _encoding_error(data, "It is not UTF-8 text.")
    return data.removeprefix(codecs.BOM_UTF8)


def _encoding_error(data: bytes, fault: str) -> InputError:
    if BINARY.match(data):
        return InputError("It is a binary file of an unknown format. Save it as CSV or Parquet.")
    return InputError(
        f"{fault} Name its encoding with --encoding, such as cp1252, utf-16 or gb18030."
    )


def lines_of(data: bytes) -> Iterator[str]:
    """Yield the lines of UTF-8 `data`, whichever line ends it has, each ending in a newline."""
    stream = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")
    for number, line in enumerate(iter(lambda: stream.readline(LONGEST_LINE + 1), ""), 1):
        if len(line) > LONGEST_LINE:
            raise InputError(f"Line {number:,} is past the limit of {LONGEST_LINE:,} characters.")
        yield line


def shifted_blocks(data: bytes, width: int) -> Iterator[list[np.ndarray]]:
    """Yield every run of `width` bytes, in blocks: their first bytes, their second, and so on."""
    codes, runs = np.frombuffer(data, np.uint8), len(data) - width + 1
    for start in range(0, runs, SCAN_BLOCK):
        yield [codes[start + n : min(start + SCAN_BLOCK, runs) + n] for n in range(width)]


def count_of(data: bytes, marks: str) -> int:
    """Count `marks` in `data`, several times faster than `bytes.count`."""
    are_equal = (map(np.equal, block, marks.encode()) for block in shifted_blocks(data, len(marks)))
    return sum(int(np.count_nonzero(reduce(np.logical_and, each))) for each in are_equal)


def _decompress(packed: io.BytesIO, decompress: Callable[[io.BytesIO], Iterator[bytes]]) -> bytes:
    try:
        return _read_all(decompress(packed), lambda size: check_unpacked(size, packed.tell()))
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"It is cut short or damaged ({error}).") from error


def _blocks(stream: Any) -> Iterator[bytes]:
    return iter(partial(stream.read, BLOCK), b"")


def _concatenated_streams(packed: io.BytesIO, decompressor: Callable[[], Any]) -> Iterator[bytes]:
    """Decompress streams that follow each other, perhaps with zero bytes between them.

    `bz2.open` and `lzma.open` would stop silently at padding or damage between two streams.
    """
    current = None
    for piece in iter(partial(packed.read, io.DEFAULT_BUFFER_SIZE), b""):
        while piece := piece if current else piece.lstrip(b"\0"):
            current = current or decompressor()
            yield current.decompress(piece, BLOCK)
            while not (current.eof or current.needs_input):
                yield current.decompress(b"", BLOCK)
            piece, current = (current.unused_data, None) if current.eof else (b"", current)
    if current:
        raise EOFError("it ends inside a stream")


def _read_all(blocks: Iterator[bytes], check: Callable[[int], None]) -> bytes:
    """Join `blocks`, and pass the size so far to `check` after each."""
    content = io.BytesIO()
    for block in blocks:
        content.write(block)
        check(content.tell())
    return content.getvalue()
