"""A table under the columns of its saved review, and the migration from format 1."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from nearkin.data.columns import Column
from nearkin.data.dataset import Dataset
from nearkin.data.known import names_for
from nearkin.data.reading import read_dataset
from nearkin.errors import InputError
from nearkin.review.journal import Journal
from nearkin.review.records import Records, keys_of
from nearkin.review.saved import Header, History, digest_of
from nearkin.tables.names import listed


def resumed(data: Dataset, journal: Journal) -> tuple[Dataset, tuple[str, ...]]:
    """The table under the saved columns, even where it would now be read otherwise; and notices.

    Format 1 knew no text and compared clocks. A review that this bears on is migrated.
    """
    saved, table = journal.history.header, data.parts.head.table
    if table and table.spare:  # Which genes vary most is a close call, and the review has made it.
        return _under(saved.columns, data), ()
    names = names_for(saved.columns, data.parts.head.names)
    if gone := [c.name for c, name in zip(saved.columns, names, strict=True) if name is None]:
        raise changed(journal, f"it no longer uses the columns {listed(gone)}")
    if left_out := [name for name in names if data.rulings[name].role in ("ignored", "label")]:
        raise InputError(
            f"This run no longer uses the columns {listed(left_out)}, from which {journal.path} "
            "was learned. To resume, take them out of --ignore and --label or, if the file itself "
            "leaves them out, name them in --keep."
        )
    texts = [c for c in data.columns if c.kind == "text"] if saved.version == 1 else []
    # A saved review may have taken numbers that are too long for floats as a key.
    if added := [c.name for c in data.columns if not (c.name in names or c.origin or c in texts)]:
        raise InputError(
            f"This run also uses the columns {listed(added)}, which {journal.path} was saved "
            f"without. To resume, add {shlex.join(['--ignore', *map(str, added)])}, or the option "
            "that left them out then, such as --label or --id."
        )
    as_saved = _under(saved.columns, data)
    staying = [
        c for c, n in zip(saved.columns, names, strict=True) if not data.rulings[n].is_for_logs
    ]
    columns = (*staying, *texts)
    if saved.version > 1 or columns in ((), saved.columns) or not journal.is_writable:
        return as_saved, ()
    if difference := saved.difference(_header(as_saved, [], 0)):
        raise changed(journal, difference)
    renewed = _under(columns, data)
    journal.upgrade(lambda history: _migrated(history, renewed))
    migration = f"Brought {journal.path.name} up to format 2, with all its answers."
    return renewed, (migration, *data.notices)


def changed(journal: Journal, difference: str) -> InputError:
    return InputError(
        f"The table has changed since {journal.path} was saved: {difference}. The file was "
        "left as it is. Resume with the same table and options, save a new review under "
        "another name, or rank the changed table with `nearkin apply`."
    )


def _under(known: Sequence[Column], data: Dataset) -> Dataset:
    learned = read_dataset(data, {}, for_search=True, known=known)
    names = names_for(known, learned.parts.head.names)
    return replace(learned, rulings=data.rulings | {name: learned.rulings[name] for name in names})


def _header(data: Dataset, seeds: list[int], random_state: int) -> Header:
    return Header.of(data, seeds, random_state, digest_of(keys_of(data)))


def _migrated(old: History, data: Dataset) -> History:
    """The same answers, each with its row as `data` has it."""
    header = _header(data, [seed.row for seed in old.header.seeds], old.header.random_state)
    steps = [s._replace(record=s.record and Records.of(data, [s.row])) for s in old.standing]
    return History(header, steps)
