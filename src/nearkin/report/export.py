"""Exporting a result from Python as JSON, HTML or rows, in the forms that the commands write."""

import os
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, cast

import polars as pl

from nearkin.errors import InputError
from nearkin.io.forks import check_polars_runs
from nearkin.io.writing import check_output, is_for_text, write_frame, write_text
from nearkin.models.rare_class.model_file import model_text
from nearkin.report import views
from nearkin.report.html import fragment, page
from nearkin.report.view import RunContext, View, fields_of, json_line
from nearkin.results import Result
from nearkin.review.review import Review

if TYPE_CHECKING:
    from nearkin.review.classifier import RareClassClassifier

_MODULES = (import_module(f"{views.__name__}.{m.name}") for m in iter_modules(views.__path__))
_VIEWS: dict[type, View] = {module.VIEW.result_type: module.VIEW for module in _MODULES}


def to_json(result: "Result | Review | RareClassClassifier") -> str:
    """Return a result as the JSON that its command prints with ``--json``.

    Parameters
    ----------
    result : result or Review
        What any job returns. A fitted `RareClassClassifier` gives the content of its file.

    Returns
    -------
    str
        One line of strict JSON in ASCII, in which NaN and infinity are null. Its keys are the
        names of the result's fields. If the table has an id column, ``ids`` holds the rows' ids.

    See Also
    --------
    write : Write the JSON to a file.

    Examples
    --------
    >>> import nearkin
    >>> import json
    >>> result = nearkin.describe({"size": [1.5, 2.5, 2.0], "colour": ["red", "blue", "red"]})
    >>> json.loads(nearkin.to_json(result))["roles"]
    {'size': 'number', 'colour': 'nominal'}
    """
    if hasattr(result, "model_"):
        return model_text(result.model_)
    if isinstance(result, Result) and type(result) not in _VIEWS:
        return json_line(fields_of(result))
    return json_line(view_of(result).fields(result, RunContext()))


def to_html(result: Result | Review) -> str:
    """Return a result as the page that its command writes with ``--report``.

    Parameters
    ----------
    result : result or Review
        Any result that has a command, an `Explanation` or a `Review`.

    Returns
    -------
    str
        One HTML page that works offline. It holds rows of the table, but no ignored column.

    Raises
    ------
    InputError
        If this type of result has no page, or if the result was pickled and so lacks its table.

    See Also
    --------
    write : Write the page to a file.

    Examples
    --------
    >>> import nearkin
    >>> result = nearkin.describe({"size": [1.5, 2.5, 2.0], "colour": ["red", "blue", "red"]})
    >>> "<h1>The 3 rows are compared on 2 of 2 columns.</h1>" in nearkin.to_html(result)
    True
    """
    return page(view_of(result).summary(result, RunContext()), "")


def to_frame(result: Result | Review) -> pl.DataFrame:
    """Return the rows that a result's command writes with ``--output``.

    Parameters
    ----------
    result : result or Review
        Any result that has a command, an `Explanation` or a `Review`.

    Returns
    -------
    polars.DataFrame
        For a search or for conflicts, the rows found, after their positions and any scores. For a
        reduct or a selection, the table with only its id, the chosen columns and the label. For a
        description or a study of radii, a row for each column or radius.

    Raises
    ------
    InputError
        If this type of result has no rows, or if the result was pickled and so lacks its table.

    See Also
    --------
    write : Write the rows to a file.

    Examples
    --------
    >>> import nearkin
    >>> result = nearkin.describe({"size": [1.5, 2.5, 2.0], "colour": ["red", "blue", "red"]})
    >>> nearkin.to_frame(result).select("column", "role").rows()
    [('size', 'number'), ('colour', 'nominal')]
    """
    check_polars_runs()
    rows = view_of(result).rows(result, False)
    parts: list[pl.DataFrame] = list(rows) if isinstance(rows, Iterator) else [rows]
    return pl.concat(parts, how="vertical_relaxed")


def write(result: "Result | Review | RareClassClassifier", path: str | os.PathLike[str]) -> None:
    """Write a result to a file, either whole or not at all.

    Parameters
    ----------
    result : result, Review or RareClassClassifier
        Any result that has a command, an `Explanation`, a `Review` or, for ``.json``, a model.
    path : str or path-like
        Its extension picks the form: ``.json``, ``.html`` or, for the rows, ``.csv``, ``.tsv`` or
        ``.parquet``.

    Raises
    ------
    InputError
        If `path` is one of the result's tables, holds a saved review, or cannot be written.

    See Also
    --------
    to_json, to_html, to_frame : Return the same forms without writing a file.

    Examples
    --------
    >>> import nearkin
    >>> import pathlib, tempfile
    >>> result = nearkin.describe({"size": [1.5, 2.5, 2.0], "colour": ["red", "blue", "red"]})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "columns.csv")
    ...     nearkin.write(result, path)
    ...     print(path.read_text().splitlines()[0])
    column,role,why,to change it
    """
    path, datasets = Path(path), (getattr(result, name, None) for name in ("data", "earlier"))
    tables = [data.partitions.head.table for data in datasets if data]
    check_output(path, [table.path for table in tables if table and table.path])
    if (suffix := path.suffix.lower()) in (".json", ".html"):
        write_text(to_json(result) if suffix == ".json" else to_html(cast(Result, result)), path)
    else:
        write_frame(view_of(result).rows(result, is_for_text(path)), path)


def notebook_view(result: object) -> str | None:
    """Return the HTML that a notebook shows for a result, or None if its type has no view."""
    view = _VIEWS.get(type(result))
    return view and fragment(view.summary(result, RunContext(in_notebook=True)))


def view_of(result: object) -> View:
    """Return the view of a result, or say why it has none."""
    if type(result) not in _VIEWS:
        advice = " A fitted one is written to a .json file." if hasattr(result, "fit") else ""
        raise InputError(f"A {type(result).__name__} has no page or rows of its own.{advice}")
    return _VIEWS[type(result)]
