"""The roles that the caller and the file declare, before any cell is looked at."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, cast, get_args

from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_choice
from nearkin.io.names import listed, quoted
from nearkin.io.options import Case
from nearkin.schema.columns import Kind, Name
from nearkin.schema.continuous_target import Task
from nearkin.schema.encoders import locate
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles import role
from nearkin.schema.roles.column_references import ColumnRefs, columns_meant
from nearkin.schema.roles.role import Decisions, Role, RoleDecision
from nearkin.schema.schema import Schema

_INDEX_NAME = re.compile(r"__index_level_\d+__|__null_dask_index__")
_MOST_ENTITY_COLUMNS = 8
# Where several of these keywords name one column, the last counts.
_ROLE_OF_KEYWORD: dict[str, Role] = {"id": "key", "text": "text", "time": "clock", "group": "group"}

_Named = dict[str, list[Name]]  # by keyword, the columns that the caller named


@with_shared_parameters
class Choices(TypedDict, total=False):
    """The keywords with which every job lets the caller name the roles of columns.

    Attributes
    ----------
    %(label, id, nominal, text, time, group, per, keep, ignore, case)

    Examples
    --------
    >>> import nearkin
    >>> choices = nearkin.Choices(nominal="zip", ignore="age")
    >>> nearkin.describe({"zip": [10115, 80331, 10115], "age": [31, 58, 44]}, **choices).roles
    {'zip': 'nominal', 'age': 'ignored'}
    """

    label: Name | None
    id: Name | None
    nominal: ColumnRefs
    text: ColumnRefs
    time: ColumnRefs
    group: Name | None
    per: ColumnRefs
    keep: ColumnRefs
    ignore: ColumnRefs
    case: Case | None


@dataclass(frozen=True)
class Needs:
    """What a job needs of its table.

    Attributes
    ----------
    needs_label
        Whether the job predicts labels, and so cannot do without them.
    task
        For a job that also takes a continuous target, what to take the labels as.
    for_search
        Whether the job looks for rows like others, and so compares text.
    takes_distances
        Whether such a job compares rows with each other, and so needs the components of any genes.
    describes
        Whether to give the roles of a job that predicts labels, although none are needed.
    schema
        That of an earlier table. Only its columns are used, and they are read as they were then.
    mentioned
        Columns that the job will refer to, apart from those in the caller's choices.
    strict
        Whether a doubt about the table is an error. If not, it is a notice.
    """

    needs_label: bool = False
    task: Task | None = None
    for_search: bool = False
    takes_distances: bool = True
    describes: bool = False
    schema: Schema | None = None
    mentioned: Any = None
    strict: bool = True


class DeclaredRoles:
    """What the caller and the file say of the columns. With `has_y`, the labels are none of them.

    Attributes
    ----------
    settled
        The columns whose role no cell can change.
    nominal
        The columns to compare as typed, each with the reason.
    named_nominal
        Those of them that the caller named.
    is_hidden
        Whether the label is also ignored.
    """

    def __init__(self, head: RawTable, choices: Mapping[str, Any], has_y: bool, job: Needs) -> None:
        named, table = _named(head, choices), head.table
        label = _label(head, named, has_y, job.needs_label)
        _check_clashes(named, label)
        _check_per(named["per"], job)
        self.choices, self.job = choices, job
        self.kept, self.clocks, self.per = named["keep"], named["time"], named["per"]
        self.id, self.group = next(iter(named["id"]), None), next(iter(named["group"]), None)
        self.is_hidden = label in named["ignore"]
        self.label = None if self.is_hidden and not job.needs_label else label
        self.settled = _settled(head, named, job.for_search)
        if self.label is not None:
            reason = "named as the label" if named["label"] else "the file says so"
            self.settled[label] = RoleDecision("label", reason, "")
        if job.schema:
            self.settled |= _as_fitted(job.schema, head, named["ignore"])
        self.named_nominal = named["nominal"] + named["per"]
        nominal: Sequence[Name] = table.nominal if table else ()
        self.nominal = dict.fromkeys(nominal, "the file says so")
        for keyword in "per", "nominal":
            self.nominal |= dict.fromkeys(named[keyword], f"named by {keyword}")
        self.case = choices.get("case") or (table.options.case if table else None)
        check_choice("case", self.case, [*get_args(Case), None])


def _named(head: RawTable, choices: Mapping[str, Any]) -> _Named:
    if unknown := choices.keys() - set(Choices.__annotations__):
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    keywords = [keyword for keyword in Choices.__annotations__ if keyword != "case"]
    named = {keyword: columns_meant(choices.get(keyword), head.own_names) for keyword in keywords}
    for keyword in "label", "id", "group":
        if len(named[keyword]) > 1:
            raise InputError(f"{keyword} takes one column, not {listed(named[keyword])}.")
    return named


def _label(head: RawTable, named: _Named, has_y: bool, needs_label: bool) -> Name | None:
    """The column that the caller names, or else the file's own label unless it has another use."""
    if named["label"] or has_y:
        return next(iter(named["label"]), None)
    own = head.table.label if head.table else None
    if needs_label and own is None:
        raise InputError(
            "Name the column of classes with --label, or give the labels as y. "
            f"The columns are {listed(head.names, 12)}."
        )
    has_other_use = any(own in names for names in named.values())
    return own if needs_label or not has_other_use else None


def _check_clashes(named: _Named, label: Name | None) -> None:
    for keyword, verb in ("keep", "keep"), ("per", "compare rows per"):
        if clash := [name for name in named[keyword] if name == label or name in named["ignore"]]:
            raise InputError(f"Cannot {verb} {quoted(clash[0])}: it is the label or ignored.")
    if clash := [name for name in named["id"] if name in named["ignore"]]:
        raise InputError(
            f"{quoted(clash[0])} cannot be both the id, which reports show, and ignored. "
            "Leave out one of the two; without an id, rows go by position."
        )


def _check_per(names: list[Name], job: Needs) -> None:
    if names and not job.for_search:
        raise InputError("per is for find, discover, explain, describe and reviews. Leave it out.")
    if len(names) > _MOST_ENTITY_COLUMNS:
        raise InputError(f"per is past the limit of {_MOST_ENTITY_COLUMNS} columns.")
    learned = [entity.key.name for entity in job.schema.entities] if job.schema else names
    if names and set(locate(learned, names)) != set(names):
        how = f"per {listed(learned)}" if learned else "without per"
        raise InputError(f"This review was learned {how}, and remembers that. Leave out per.")


def _settled(head: RawTable, named: _Named, for_search: bool) -> Decisions:
    """The file's roles, overruled by the caller's, then by `keep`, and last by `ignore`."""
    stored = [name for name in head.names if isinstance(name, str) and _INDEX_NAME.fullmatch(name)]
    settled: Decisions = dict.fromkeys([*stored, *head.index_columns], role.STORED_INDEX)
    if table := head.table:
        settled |= dict.fromkeys(table.ignore, role.FILE_SAYS)
        settled |= dict.fromkeys(table.clocks, role.CLOCK) | dict.fromkeys(table.split, role.SPLIT)
        if table.label is not None:
            settled[table.label] = role.FILES_LABEL
    settled = {name: why for name, why in settled.items() if name not in named["nominal"]}
    for keyword, kind in _ROLE_OF_KEYWORD.items():
        settled |= dict.fromkeys(named[keyword], RoleDecision(kind, f"named by {keyword}", "keep"))
    kept = set(named["keep"]).difference(named["text"] if for_search else ()).union(named["per"])
    settled = {name: why for name, why in settled.items() if name not in kept}
    return settled | dict.fromkeys(named["ignore"], RoleDecision("ignored", "named by ignore", ""))


def _as_fitted(schema: Schema, head: RawTable, ignored: list[Name]) -> Decisions:
    names = schema.locate(head.names)
    if clash := [name for name in ignored if name in names]:
        raise InputError(f"Cannot ignore {listed(clash)}: it was learned from.")
    return {
        name: RoleDecision(cast(Kind, column.kind), "as it was learned", "")
        for name, column in zip(names, schema.columns, strict=True)
    }
