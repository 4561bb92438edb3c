"""The table of file formats, and the detection of a file's format from its first bytes or name.

A new format needs a reader, an entry in `BINARY_FORMATS` or `TEXT_FORMATS`, and its name in
`nearkin.io.options.Format`, which the command reads without loading Polars.
"""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nearkin.errors import InputError
from nearkin.io.decoding import as_utf8, file_bytes, lines_of
from nearkin.io.delimited.reader import read_delimited
from nearkin.io.delimited.records import SAMPLE_ROWS
from nearkin.io.formats import arff, arrays, excel, fcs, json_records, logs, orange, parquet
from nearkin.io.formats.log_detection import is_log
from nearkin.io.names import listed
from nearkin.io.options import Format, ReadOptions
from nearkin.io.single_cell.files import matrices_in, read_hdf5, read_matrix_market
from nearkin.io.table import Table
from nearkin.io.writing import holds_review


class FileFormat(NamedTuple):
    """How a format is read and recognised.

    Attributes
    ----------
    read : callable
        Takes the file's content and the `ReadOptions`. Text arrives as valid UTF-8.
    options : tuple of str
        The options that the reader honours, besides `COMMON_OPTIONS`. Any other is refused.
    signature : bytes, optional
        A regular expression that matches the start of the file. The first match wins.
    is_log : bool
        Whether bytes that are not UTF-8 are escaped, not refused. Programs write any byte to logs.
    own_parser : bool
        Whether the reader reports every fault as an `InputError`, so that any other exception is
        a bug. Otherwise any exception is reported as a damaged file.
    """

    read: Callable[..., Table]
    options: tuple[str, ...]
    signature: bytes | None = None
    is_log: bool = False
    own_parser: bool = False


COMMON_OPTIONS = ("format", "missing", "text", "case")
_NUMBERS = ("not_missing", "decimal")
_FIELDS = (*_NUMBERS, "dates")  # for the fields that a pattern takes out of a log
_TEXT = (*_FIELDS, "encoding")
_LAYOUT = ("header", "skip", "skip_below", "skip_footer")
_ARFF = ("not_missing", "dates", "encoding")

_HDF5 = b"\x89HDF\r\n\x1a\n"
BINARY_FORMATS: dict[Format, FileFormat] = {
    "parquet": FileFormat(parquet.read_parquet, _NUMBERS, rb"PAR1[\x00-\x08\x15]"),
    "feather": FileFormat(parquet.read_feather, _NUMBERS, rb"ARROW1\x00\x00"),
    "excel": FileFormat(excel.read_excel, (*_NUMBERS, *_LAYOUT, "dates", "sheet"), excel.SIGNATURE),
    "mat": FileFormat(arrays.read_mat, ("sheet",), rb"MATLAB \d\.\d MAT-file"),
    "npy": FileFormat(arrays.read_npy, (), rb"\x93NUMPY"),
    "fcs": FileFormat(fcs.read_fcs, ("sheet", "as_stored"), rb"FCS\d\.\d {4}[ \d]{8}"),
    "h5": FileFormat(read_hdf5, ("sheet", "as_stored"), _HDF5),
}
TEXT_FORMATS: dict[Format, FileFormat] = {
    "mtx": FileFormat(read_matrix_market, ("as_stored",), rb"%%MatrixMarket\s"),
    "jsonl": FileFormat(json_records.read_json_lines, _TEXT, rb'\s*+\{\s*+"[^\n]*\}\s+\{'),
    "json": FileFormat(json_records.read_json, _TEXT, rb'\s*+(\[\s*+)?\{\s*+"'),
    "arff": FileFormat(arff.read_arff, _ARFF, arff.SIGNATURE, own_parser=True),
    "keel": FileFormat(arff.read_arff, _ARFF, own_parser=True),
    "zeek": FileFormat(
        logs.read_zeek, ("encoding",), rb"#separator \S+\s", is_log=True, own_parser=True
    ),
    "libsvm": FileFormat(arrays.read_libsvm, ("encoding",), arrays.LIBSVM_SIGNATURE),
    "orange": FileFormat(orange.read_orange, (*_TEXT, "skip_footer"), own_parser=True),
    "w3c": FileFormat(logs.read_w3c, _TEXT, is_log=True, own_parser=True),
    "log": FileFormat(logs.read_log, ("encoding", "skip", "pattern"), is_log=True),
    "csv": FileFormat(read_delimited, (*_TEXT, *_LAYOUT, "delimiter"), own_parser=True),
}
FORMATS = BINARY_FORMATS | TEXT_FORMATS

_NOT_TABLES = {
    "a Python pickle, which is never loaded": rb"\x80[\x02-\x05]",
    "JSON without records": rb"\s*\[\s*\[",
    "a web page or XML": rb"(?i)\s*<(!doctype|html|\?xml|table)",
    "a PDF": rb"%PDF-",
    "Feather of version 1": rb"FEA1\x00",
}
_HEAD_BYTES = 1 << 20


def honoured_options(kind: Format, options: ReadOptions) -> tuple[str, ...]:
    """Return the names of the options that have an effect on a file of this `kind`."""
    for_fields = _FIELDS if kind == "log" and options.pattern else ()
    return COMMON_OPTIONS + FORMATS[kind].options + for_fields


def find_reader(path: Path, options: ReadOptions) -> tuple[Format, Callable[[], Table]]:
    """Return the format of a file or a folder, and the call that reads it."""
    if path.is_dir():
        if not (matrices := matrices_in(path)):
            if parts := parquet.parts_in(path):
                return "parquet", partial(parquet.read_parquet_folder, parts, path, options)
            raise InputError("It is a directory with neither Parquet files nor a 10x matrix.mtx.")
        if len(matrices) > 1:
            raise InputError(f"It holds the matrices {listed(matrices)}. Name one.")
        path /= matrices[0]
    if options.format in (None, "h5") and path.is_file():
        with path.open("rb") as file:
            if file.read(len(_HDF5)) == _HDF5:  # Too large to be held twice.
                return "h5", partial(read_hdf5, path, options)
    kind, data = _detect_format(file_bytes(path), path, options)
    read = partial(FORMATS[kind].read, data, options)
    return kind, partial(read, path) if kind == "mtx" else read  # Its names are in other files.


def _detect_format(data: bytes, path: Path, options: ReadOptions) -> tuple[Format, bytes]:
    """Return the format's name and the content, which for a text format is recoded as UTF-8."""
    if re.match(rb"(?s).{257}ustar(\x0000|  \x00)", data):
        raise InputError("It is a tar archive. Unpack it, and name the table or its folder.")
    suffixes = [suffix.lower() for suffix in path.suffixes]
    name = options.format or _binary_format(data, suffixes) or ("log" if options.pattern else None)
    if name and name in BINARY_FORMATS:
        return name, data
    if data.startswith(bytes(8)):  # A log that was rotated while in use opens with zero bytes.
        data = data.lstrip(b"\0")
    text = as_utf8(data, options.encoding, "backslashreplace")
    name = name or _text_format(text, suffixes, options)
    return name, text if FORMATS[name].is_log or text == data else as_utf8(data, options.encoding)


def _binary_format(data: bytes, suffixes: list[str]) -> Format | None:
    """Return None for what may be text. A file that is known to hold no table is refused."""
    if name := _by_signature(BINARY_FORMATS, data):
        return name
    if holds_review(data):
        raise InputError("It is a saved review, not a table.")
    for what, signature in _NOT_TABLES.items():
        if re.match(signature, data[:_HEAD_BYTES]):
            raise InputError(f"It is {what}. Save the table as CSV or Parquet.")
    return "mat" if ".mat" in suffixes and b"\0" in data[:4] else None  # MATLAB 4 has no signature.


def _text_format(text: bytes, suffixes: list[str], options: ReadOptions) -> Format:
    if ".jsonl" in suffixes or ".ndjson" in suffixes:
        return "jsonl"
    if name := _by_signature(TEXT_FORMATS, text):
        return name
    if ".tab" in suffixes and orange.read_header(text)[0]:
        return "orange"
    if options.delimiter or options.skip_footer or (options.header, options.skip) != (None, None):
        return "csv"
    if logs.W3C_OPENING.match(text):
        return "w3c"
    lines = [line.strip() for line in islice(lines_of(text), SAMPLE_ROWS) if not line.isspace()]
    if 2 * sum(line.startswith('{"') and line.endswith("}") for line in lines) > len(lines):
        return "jsonl"  # below a banner
    return "json" if ".json" in suffixes else "log" if is_log(text, suffixes) else "csv"


def _by_signature(formats: dict[Format, FileFormat], data: bytes) -> Format | None:
    head = data[:_HEAD_BYTES]
    matches = (name for name, f in formats.items() if f.signature and re.match(f.signature, head))
    return next(matches, None)
