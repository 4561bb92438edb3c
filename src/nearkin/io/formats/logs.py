"""Log files: plain logs, Zeek's logs, and the W3C extended log format of IIS and CloudFront."""

import io
import re
from dataclasses import replace

import polars as pl

from nearkin.errors import InputError
from nearkin.io.decoding import BLOCK, count_of
from nearkin.io.delimited.layout import Layout
from nearkin.io.delimited.reader import read_body
from nearkin.io.formats.patterns import with_fields
from nearkin.io.limits import check_shape
from nearkin.io.names import distinct_names, find_name, tidy
from nearkin.io.options import ReadOptions
from nearkin.io.parsing.column_types import infer_types
from nearkin.io.parsing.text_table import TextTable, ragged_row, trim_columns
from nearkin.io.table import Table

ESCAPED_BYTE = re.compile(rb"\\x[89a-f][0-9a-f]")
W3C_OPENING = re.compile(rb"(?:\s|#(?!Fields:)[^\r\n]*+)*+#Fields:")
W3C_DIRECTIVE = re.compile(rb"(?m)^#[^\r\n]*+")
ZEEK_NUMBERS = ("count", "int", "port", "double", "interval", "time")
ZEEK_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|\\)")  # a byte, or a backslash


def read_log(data: bytes, options: ReadOptions) -> Table:
    """Read a plain log as the column `line`, and the fields of any pattern."""
    raw = numbered_lines(data).filter(pl.col("number") > (options.skip or 0)).select("line")
    notices = ["a log, with a row for each line"]
    if stray := ESCAPED_BYTE.search(data):
        notices.append(f"{stray[0].decode()} stands for a byte, which --encoding may make a letter")
    log = Table(trim_columns(raw, [""]), typed=raw.to_dict(), notices=(*notices,), options=options)
    return with_fields(log, options.pattern) if options.pattern and len(raw) else log


def numbered_lines(data: bytes) -> pl.DataFrame:
    """Return the `number` and the text of each `line` that is not empty."""
    data = _with_line_feeds(data)
    check_shape(count_of(data, "\n"), 1)
    stream = io.BytesIO(data)
    blocks = iter(lambda: stream.read(BLOCK) + stream.readline(), b"")
    texts = pl.Series("line", [block.decode().removesuffix("\n") for block in blocks], pl.String)
    split = texts.str.split("\n").explode().str.strip_suffix("\r")
    lines = split.to_frame().with_row_index("number", offset=1)
    return lines.filter(pl.col("line").str.contains(r"\S"))


def _with_line_feeds(data: bytes) -> bytes:
    """Return text with line ends that Polars knows, since it does not split at CR alone."""
    return data if b"\n" in data else data.replace(b"\r", b"\n")


def read_w3c(data: bytes, options: ReadOptions) -> Table:
    """Read a W3C log. A server writes its directives again whenever it restarts."""
    data = _with_line_feeds(data)
    comments = {line.decode().rstrip() for line in W3C_DIRECTIVE.findall(data)}
    fields = _directive(comments - {"#Fields:"}, "#Fields:")  # A bare one declares nothing.
    body = W3C_DIRECTIVE.sub(b"", data)  # The line ends stay, so that lines keep their numbers.
    separator = "," if "," in fields else "\t" if b"\t" in body else " "
    names = distinct_names(fields.split("," if separator == "," else None))
    options = replace(options.with_missing("-"), delimiter=separator, skip=0)
    return infer_types(read_body(body, Layout(names, 0), options), options, ["W3C log"])


def read_zeek(data: bytes, options: ReadOptions) -> Table:
    """Read a Zeek log, or several of one kind end to end. Its comments declare names and types."""
    lines = numbered_lines(data)
    is_comment = lines["line"].str.starts_with("#")
    comments, body = set(lines.filter(is_comment)["line"]), lines.filter(~is_comment)
    separator = _unescape(_directive(comments, "#separator ", r"\x09"))
    fields, types, unset = (
        _directive(comments, f"#{key}{separator}", default).split(separator)
        for key, default in (("fields", None), ("types", ""), ("unset_field", "-"))
    )
    raw = _split_fields(body, separator, distinct_names(fields))
    frame = trim_columns(raw, ["", *unset, *options.missing])
    if escaped := [c.name for c in raw if c.str.contains("\\", literal=True).any()]:
        raw, frame = (t.with_columns(_unescape_cells(t[n]) for n in escaped) for t in (raw, frame))
    kinds = dict(zip(raw.columns, types, strict=False))
    text = [name for name, kind in kinds.items() if kind and kind not in ZEEK_NUMBERS]
    as_text = [find_name(wanted, raw.columns) for wanted in options.text]
    frame = frame.with_columns(_convert(frame[n], kinds[n]) for n in kinds if n not in as_text)
    cells = TextTable(frame, raw, body["number"].to_numpy())
    table = infer_types(cells, replace(options, decimal="point"), ["Zeek"], text)
    return replace(table, rewritten=frozenset(escaped))


def _directive(comments: set[str], opening: str, default: str | None = None) -> str:
    """Return what follows `opening`, on which all the file's logs must agree."""
    found = [line.removeprefix(opening) for line in comments if line.startswith(opening)]
    name, advice = opening.rstrip(": \t"), "or use --format log"
    if len(found) > 1:
        raise InputError(f"It joins logs that differ in {name}. Keep them apart, {advice}.")
    if (declared := found[0] if found else default) is None:
        raise InputError(f"It has no {name} line. Add it, {advice}.")
    return declared


def _split_fields(body: pl.DataFrame, separator: str, names: list[str]) -> pl.DataFrame:
    """Split at every separator. Zeek escapes and never quotes, so the CSV reader would misread."""
    check_shape(body.height, len(names))
    widths = body["line"].str.count_matches(separator, literal=True) + 1
    for row in (widths != len(names)).arg_true()[:1]:
        raise ragged_row(body["number"][row], widths[row], len(names), "")
    fields = body["line"].str.split_exact(separator, len(names) - 1)
    return fields.struct.rename_fields(names).struct.unnest()


def _unescape_cells(cells: pl.Series) -> pl.Series:
    escaped = cells.filter(cells.str.contains("\\", literal=True)).unique()
    return cells.replace(escaped, [tidy(_unescape(cell)) for cell in escaped])


def _unescape(text: str) -> str:
    """Decode Zeek's escapes. Bytes that are not UTF-8 keep theirs."""
    content = ZEEK_ESCAPE.sub(lambda m: bytes.fromhex((m[1] or b"5c").decode()), text.encode())
    return content.decode(errors="backslashreplace")


def _convert(column: pl.Series, kind: str) -> pl.Series:
    """Convert a "time", which is in seconds since 1970, or a "bool", which is T or F."""
    if kind == "time" and column.cast(pl.Float64, strict=False).count() == column.count():
        microseconds = column.cast(pl.Float64) * 1e6
        return microseconds.round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    return column == "T" if kind == "bool" else column
