"""A table under the columns of its saved review, and the migration of earlier reviews."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nearkin.errors import InputError
from nearkin.io.names import counted, listed
from nearkin.review.file_format import LATEST_VERSION, READING, Header, History, digest_of
from nearkin.review.journal import Journal
from nearkin.review.records import Records, background_rows
from nearkin.schema.columns import Column, Name
from nearkin.schema.dataset import Dataset
from nearkin.schema.inference import read_dataset
from nearkin.schema.roles.role import CLOCK, NOT_LEARNED, PORTS, TRANSIENT_IDS, RoleDecision
from nearkin.schema.roles.transient_ids import is_named_like_ids
from nearkin.schema.schema import Schema

Resumed = tuple[Dataset, tuple[str, ...]]  # a table under the saved columns, and notices


def resumed(data: Dataset, saved: Header, journal: Journal) -> Resumed:
    """Read a table as its saved review did. It may have grown at its end."""
    data, notices = _as_saved(data, saved, journal)
    if data.height <= saved.height or not journal.is_writable:
        return data, notices
    if _digest(data, saved.height) != saved.digest:
        raise changed(journal, f"it has more rows, but its first {saved.height:,} are not the same")
    more = counted(data.height - saved.height, "new row")
    return _migrate(data, saved, journal), (*notices, f"The review goes on with {more}.")


def _as_saved(data: Dataset, saved: Header, journal: Journal) -> Resumed:
    """Return the table under the saved columns, however it would be read afresh, and notices.

    Two kinds of review are migrated, if the file can be written. One of format 1 had no text and
    compared clocks. One of reading 1 had other values for escapes, lists and signs.
    """
    table = data.partitions.head.table
    has_entities = saved.schema.entities or data.schema.entities
    if data.schema.is_selection or saved.schema.components or has_entities:
        return _under(saved.schema.columns, data, saved.schema), ()  # What was fitted stays.
    names = saved.schema.locate(data.partitions.head.names)
    texts = [c for c in data.columns if c.kind == "text"] if saved.version == 1 else []
    data = _checked(data, names, texts, saved, journal)
    if table and saved.reading < READING and journal.is_writable:
        rewritten = [name for name in names if name in table.rewritten]
        if rewritten and not _fits(saved, data):
            return _read_anew(rewritten, data, saved, journal)
    as_saved = _under(saved.columns, data)
    pairs = zip(saved.columns, names, strict=True)
    columns = (*(c for c, n in pairs if not _is_new_in_format_2(data.decisions[n])), *texts)
    if saved.version > 1 or columns in ((), saved.columns) or not journal.is_writable:
        return as_saved, ()
    if difference := saved.difference(as_saved, _digest(as_saved)):
        raise changed(journal, difference)
    migration = f"Brought {journal.path.name} up to format 2, with all its answers."
    return _migrate(_under(columns, data), saved, journal), (migration, *data.notices)


def _checked(
    data: Dataset, names: list[Name], texts: list[Column], saved: Header, journal: Journal
) -> Dataset:
    """Refuse a table that uses other columns than the saved ones, which it calls `names`.

    New `texts` are allowed. Other new columns are left out if the table has grown since, or if
    reading 1 may have taken them for ids.
    """
    if gone := [c.name for c, name in zip(saved.columns, names, strict=True) if name is None]:
        raise changed(journal, f"it no longer uses the columns {listed(gone)}")
    if left_out := [name for name in names if data.decisions[name].role in ("ignored", "label")]:
        raise InputError(
            f"This run no longer uses the columns {listed(left_out)}, from which {journal.path} "
            "was learned. To resume, take them out of --ignore and --label or, if the file itself "
            "leaves them out, name them in --keep."
        )
    new = [c for c in data.columns if not (c.name in names or c in texts)]
    once_keys = [c for c in new if saved.reading < READING and _may_have_been_a_key(c, data)]
    unused = [c.name for c in (new if data.height > saved.height else once_keys)]
    data = _with_decisions(data, {**data.decisions, **dict.fromkeys(unused, NOT_LEARNED)})
    if added := [c.name for c in new if data.decisions[c.name] != NOT_LEARNED]:
        raise InputError(
            f"This run also uses the columns {listed(added)}, which {journal.path} was saved "
            f"without. To resume, add {shlex.join(['--ignore', *map(str, added)])}, or the option "
            "that left them out then, such as --label or --id."
        )
    return data


def _is_new_in_format_2(decision: RoleDecision) -> bool:
    return decision.role == "text" or decision in (CLOCK, TRANSIENT_IDS, PORTS)


def _may_have_been_a_key(column: Column, data: Dataset) -> bool:
    """Whether a release with the first reading may have left this column out unasked."""
    table = data.partitions.head.table
    if table and column.name in table.rewritten:
        return True
    return bool(column.origin) or column.kind == "text" or is_named_like_ids(column.name)


def _fits(saved: Header, data: Dataset) -> bool:
    try:
        data = _under(saved.columns, data)
    except InputError:  # A column is now of another kind.
        return False
    return not saved.difference(data, _digest(data))


def _read_anew(rewritten: list[str], data: Dataset, saved: Header, journal: Journal) -> Resumed:
    """Migrate a review whose `rewritten` columns are read into other values than it saved.

    Its digest cannot match, so the table is checked by the saved sample's other columns.
    """
    current = {column.name: column for column in data.columns}
    columns = [current.get(c.name) if c.name in rewritten else c for c in saved.columns]
    renewed = _under([column for column in columns if column], data)
    sample = Records.of(renewed, background_rows(renewed, saved.random_state))
    before = dict(zip(saved.schema.names, saved.sample.keys().T, strict=True))
    after = dict(zip(renewed.names, sample.keys().T, strict=True))
    others = (name for name in before if name not in rewritten)
    is_same = all(np.array_equal(before[n], after[n], equal_nan=True) for n in others)
    if not is_same or saved.height != data.height:
        raise changed(journal, "its values or the order of its rows differ")
    migration = f"Read {listed(rewritten)} anew for {journal.path.name}, with all its answers."
    return _migrate(renewed, saved, journal), (migration,)


def changed(journal: Journal, difference: str) -> InputError:
    return InputError(
        f"The table has changed since {journal.path} was saved: {difference}. The file was "
        "left as it is. Resume with the same table and options, save a new review under "
        "another name, or rank the changed table with `nearkin apply`."
    )


def _under(known: Sequence[Column], data: Dataset, fitted: Schema | None = None) -> Dataset:
    """Return the table as read with the `known` columns, with its other columns' roles kept."""
    schema = replace(fitted or Schema((), pattern=data.schema.pattern), columns=tuple(known))
    learned = read_dataset(data, {}, for_search=True, schema=schema)
    names = learned.schema.locate(learned.partitions.head.names)
    return _with_decisions(learned, {**data.decisions, **{n: learned.decisions[n] for n in names}})


def _with_decisions(data: Dataset, decisions: dict[Name, RoleDecision]) -> Dataset:
    return replace(data, schema=replace(data.schema, decisions=decisions))


def _digest(data: Dataset, rows: int | None = None) -> str:
    return digest_of(Records.of(data).keys()[:rows])


def _migrate(data: Dataset, saved: Header, journal: Journal) -> Dataset:
    """Save the same answers again, each with its row as `data` has it, and return `data`."""
    with journal.appending() as lines:  # One line holds it all, so that a crash loses nothing.
        if (old := journal.history) and old.header is saved:  # Another process may have migrated.
            seeds, steps = [seed.row for seed in saved.seeds], old.standing
            header = Header.of(data, seeds, saved.random_state, _digest(data))
            steps = [s._replace(record=s.record and Records.of(data, [s.row])) for s in steps]
            if header.height > saved.height:  # No stop or sample has covered the new rows.
                header = replace(header, version=LATEST_VERSION)
                steps = [s if s.via == "seed" else s._replace(via="earlier") for s in steps]
            lines.append(History(header, steps).fields())
    return data
