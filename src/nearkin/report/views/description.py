"""The view of a description, which lists each column's role."""

import polars as pl

from nearkin.description import Description
from nearkin.io.names import counted
from nearkin.report.summary import Grid, Summary
from nearkin.report.view import RunContext, View

_NOTE = (
    "Rows are compared on numbers, dates and nominal columns, and in a search on text. Each of "
    "label, id, nominal, text, time, group, per, keep and ignore is both a flag and a keyword."
)


def _roles(result: Description, option_format: str) -> dict[str, list[str]]:
    changes = {name: option_format.format(keyword) for name, keyword in result.changes.items()}
    return {
        "column": list(map(str, result.roles)),
        "role": list(result.roles.values()),
        "why": [result.reasons[name] for name in result.roles],
        "to change it": [changes.get(name, "") for name in result.roles],
    }


def _summary(result: Description, context: RunContext) -> Summary:
    used, total = len(result.data.columns), counted(len(result.roles), "column")
    headline = f"The {counted(result.data.height, 'row')} are compared on {used:,} of {total}."
    grid = Grid("Roles", list(_roles(result, "--{}" if context.file else "{}=").items()), _NOTE)
    return Summary(context.title("Columns"), headline, [grid], notices=result.notices)


VIEW = View(Description, _summary, lambda result, _: pl.DataFrame(_roles(result, "{}")))
