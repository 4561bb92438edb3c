"""`nearkin describe`."""

from nearkin.cli.options import JsonOption, SpreadOptions, TableOptions
from nearkin.cli.output import Run


def describe(options: SpreadOptions, as_json: JsonOption = False) -> None:
    """Show each column's role, why it has it, and how to change it."""
    run = Run(describe, options, as_json)
    with run.table() as table:
        from nearkin.data import describe as job
        from nearkin.report.description import VIEW

        run.deliver(job.describe(table, **TableOptions.keywords(options)), VIEW, run.origin())
