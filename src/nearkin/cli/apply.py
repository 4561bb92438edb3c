"""`nearkin apply`: rank a new table by a saved review."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.options import JobsOption
from nearkin.cli.output import (
    JsonOption,
    Outputs,
    RowsOption,
    beside_rows,
    ids_of,
    origin_of,
    output_option,
)
from nearkin.cli.reading import SourceOptions
from nearkin.tables.write import check_output


def apply(
    options: SourceOptions,
    saved: Annotated[Path, typer.Argument(metavar="SAVED", help="The file of a saved review.")],
    jobs: JobsOption = -1,
    show: Annotated[int, output_option("How many rows to list.", metavar="N", min=0)] = 10,
    as_json: JsonOption = False,
    output: RowsOption = None,
) -> None:
    """Rank the rows of a new table by what a saved review learned."""
    from nearkin.report.json import fields_of
    from nearkin.report.review import summarise_applied
    from nearkin.review.apply import apply_review
    from nearkin.review.journal import Journal
    from nearkin.review.learner import MEMBER_SCORE

    if output is not None:
        check_output(output, [saved])
    # The review has settled which columns count and which are categories, however they look now.
    columns = Journal(saved).read().header.columns
    levels = [str(column.name) for column in columns if column.kind == "nominal"]
    settled = replace(options, keep=[str(column.name) for column in columns], nominal=levels)
    outputs = Outputs(as_json, output)
    source = outputs.load(settled)

    applied = apply_review(saved, source.frame, n_jobs=jobs, progress=True)
    ranking, scores = applied.ranking, applied.scores
    outputs.deliver(
        source,
        summarise_applied(applied, origin_of(source, options, apply), show),
        fields_of(applied) | ids_of(source, members=applied.members, ranking=ranking),
        lambda: beside_rows(source, ranking, score=scores, member=scores > MEMBER_SCORE),
    )
