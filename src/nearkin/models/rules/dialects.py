"""How each database spells a column's name and a string.

The dialect None is what DuckDB and SQLite have in common.
"""

import json
from typing import Literal

from nearkin.errors import InputError
from nearkin.io.names import quoted
from nearkin.schema.raw_table import RawTable

Dialect = Literal["sqlite", "duckdb", "postgres"]
_POSTGRES_NAME_BYTES = 63


def refusal(dialect: Dialect, name: str, cause: str) -> InputError:
    return InputError(f"No {dialect} clause can be right, since column {quoted(name)} {cause}.")


def identifier(name: str, head: RawTable, dialect: Dialect | None) -> str:
    """Return a column as the database calls it once it has loaded the table's file."""
    stored = head.table.stored_names if head.table else {}
    is_csv = bool(head.table and head.table.format == "csv")

    def path_of(name: str) -> tuple[str, ...]:
        path = stored.get(name, (name,))
        if dialect == "duckdb":  # It trims a header, and keeps nested fields as structs.
            return (path[0].strip(" "),) if is_csv else path
        return (name,) if not dialect and (is_csv or not any(path)) else (".".join(path),)

    def as_compared(path: tuple[str, ...]) -> list[bytes]:
        keys = [key.encode(errors="surrogatepass") for key in path]
        return [k[:_POSTGRES_NAME_BYTES] if dialect == "postgres" else k.lower() for k in keys]

    path = path_of(name)
    if dialect:
        if not "".join(path).strip():
            raise refusal(dialect, name, "has no name in the file. Give it one")
        for other in map(str, head.names):
            if other != name and as_compared(path_of(other)) == as_compared(path):
                how = "in its first 63 bytes" if dialect == "postgres" else "but for letter case"
                raise refusal(dialect, name, f"has the name of {quoted(other)}, {how}. Rename it")
    # SQLite would take an unknown name in double quotes for a string, and select wrong rows.
    if dialect == "sqlite" and "]" not in path[0]:
        return f"[{path[0]}]"
    return ".".join('"{}"'.format(key.replace('"', '""')) for key in path)


def string(text: str, dialect: Dialect | None) -> str:
    """Control characters are escaped as in JSON, since a terminal would obey them."""
    if dialect == "postgres" and "\0" in text:
        raise InputError(f"No postgres clause can be right, since it cannot hold {quoted(text)}.")
    if dialect == "postgres" and not (text.isprintable() and "\\" not in text):
        return "E" + string(json.dumps(text)[1:-1], None)
    if not text.isprintable():
        return f"({string(json.dumps(text), None)} ->> '$')"
    return "'{}'".format(text.replace("'", "''"))
