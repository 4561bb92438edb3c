"""`conflicts` and `find` with `--scheduler`, whose results cannot show the whole table."""

from dataclasses import replace
from functools import partial
from typing import Any

import dask.array as da
import polars as pl

from nearkin.cli.cluster import Spread
from nearkin.cli.output import Outputs, with_facts
from nearkin.data.metric import Mask, Rows
from nearkin.distributed.explain import explain_found
from nearkin.rare.found import Found
from nearkin.report.boundary import summarise_boundary
from nearkin.report.found import LabelMatch, Whole, findings, match_label, summarise_found
from nearkin.report.json import fields_of
from nearkin.report.origin import Origin
from nearkin.tables.numbers import whole_if_possible


def deliver_region(region: Any, source: Spread, origin: Origin, outputs: Outputs) -> None:
    """Count the boundary rows by class. `--output` lists them in table order."""
    classes = len(region.classes)
    sizes, boundary = (
        da.bincount(da.where(flags, region.codes + 1, 0), minlength=classes + 1).compute()[1:]
        for flags in (region.codes >= 0, region.boundary)
    )
    fields = {name: value for name, value in fields_of(region).items() if name != "positive"}
    outputs.deliver(
        source,
        summarise_boundary(region, sizes, boundary, origin),
        fields | {"classes": region.classes, "rows": sizes, "boundary_rows": boundary},
        lambda: (
            with_facts(part, row=rows) for rows, part in source.parts.flagged(region.boundary)
        ),
    )


def deliver_found(
    found: Found, source: Spread, origin: Origin, outputs: Outputs, shown: int
) -> None:
    """Show the members within the excerpt of the table that their rule was learned from."""
    explanation, rows = explain_found(source.parts, found)
    excerpt = source.parts.take(rows)
    within = replace(
        found,
        members=rows.searchsorted(found.members),
        ranking=rows.searchsorted(found.ranking),
        seeds=rows.searchsorted(found.seeds),
        features=explanation.features,
    )
    labels, ids, id_fields = (
        None if source.y is None else excerpt[source.y],
        pl.Series("row", rows),
        {},
    )
    if origin.ids is not None:
        ids = whole_if_possible(excerpt[origin.ids.name]).cast(pl.String)
        id_fields = {"ids": {k: ids[getattr(within, k)].to_list() for k in ("members", "ranking")}}
    match = _on_all_rows(match_label(labels, within.members, within.seeds), source)
    origin = replace(origin, labels=labels, ids=ids.cast(pl.String))
    members: Rows = found.members
    outputs.deliver(
        source,
        summarise_found(within, explanation, origin, shown, Whole(source.parts.rows, match)),
        findings(found, explanation, match) | id_fields,
        lambda: with_facts(
            excerpt[within.members], row=members, score=found.scores[: len(members)]
        ),
    )


def _on_all_rows(match: LabelMatch | None, source: Spread) -> LabelMatch | None:
    if match is None:
        return None
    size = source.parts.search(partial(_has_label, str(source.y), match.label), 1)[0]
    return match._replace(size=size, recall=match.recall * match.size / size)


def _has_label(name: str, label: Any, frame: pl.DataFrame) -> Mask:
    flags: Mask = frame[name].eq_missing(label).to_numpy()
    return flags
