"""`nearkin apply`: rank a new table by a saved review."""

from pathlib import Path
from typing import Annotated

import typer

from nearkin.cli.options import (
    JobsOption,
    JsonOption,
    RowsOption,
    ShowOption,
    TableOptions,
)
from nearkin.cli.output import Run


def apply(
    options: TableOptions,
    saved: Annotated[Path, typer.Argument(metavar="SAVED", help="The file of a saved review.")],
    jobs: JobsOption = -1,
    show: ShowOption = 10,
    as_json: JsonOption = False,
    output: RowsOption = None,
) -> None:
    """Rank the rows of a new table by what a saved review learned."""
    from nearkin.report.review import APPLIED_VIEW
    from nearkin.review.apply import apply_review
    from nearkin.review.journal import Journal

    Journal(saved).read()  # Two files in the wrong order are best named before either is a table.
    run = Run(apply, options, as_json, output)
    with run.table(saved) as table:
        applied = apply_review(saved, table, n_jobs=jobs, progress=True, **options.keywords())
        run.deliver(applied, APPLIED_VIEW, run.origin(show))
