"""The roles that the caller and the file declare, before any cell is looked at."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypedDict, cast, get_args

from nearkin.docstrings import with_shared_parameters
from nearkin.errors import InputError, check_choice
from nearkin.io.names import listed, quoted
from nearkin.io.options import Case
from nearkin.schema.columns import Kind, Name
from nearkin.schema.encoders import locate
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles.column_references import ColumnRefs, columns_meant
from nearkin.schema.roles.role import (
    CLOCK,
    FILE_SAYS,
    FILES_LABEL,
    SPLIT,
    STORED_INDEX,
    Role,
    RoleDecision,
)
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


@dataclass(frozen=True, eq=False)
class DeclaredRoles:
    """What the caller and the file say of the columns.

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
    is_fitted
        Whether the schema of an earlier table has settled which columns are compared.
    """

    settled: dict[Name, RoleDecision]
    nominal: dict[Name, str]
    named_nominal: list[Name]
    kept: list[Name]
    label: Name | None
    id: Name | None
    group: Name | None
    clocks: list[Name]
    per: list[Name]
    case: Case | None
    is_hidden: bool
    for_search: bool
    is_fitted: bool

    @classmethod
    def of(
        cls,
        head: RawTable,
        choices: Mapping[str, Any],
        has_y: bool,
        needs_label: bool,
        for_search: bool,
        fitted: Schema | None,
    ) -> Self:
        """With `has_y`, the labels come from outside the table."""
        named, table = _named(head, choices), head.table
        label = _label(head, named, has_y, needs_label)
        _check_clashes(named, label)
        _check_per(named["per"], for_search, fitted)
        settled = _settled(head, named, for_search)
        is_hidden = label in named["ignore"]
        if is_hidden and not needs_label:
            label = None
        if label is not None:
            reason = "named as the label" if named["label"] else "the file says so"
            settled[label] = RoleDecision("label", reason, "")
        if fitted:
            settled |= _as_fitted(fitted, head, named["ignore"])
        nominal: dict[Name, str] = dict.fromkeys(table.nominal if table else (), "the file says so")
        nominal |= dict.fromkeys(named["per"], "named by per")
        case = choices.get("case") or (table.options.case if table else None)
        check_choice("case", case, [*get_args(Case), None])
        return cls(
            settled=settled,
            nominal=nominal | dict.fromkeys(named["nominal"], "named by nominal"),
            named_nominal=named["nominal"] + named["per"],
            kept=named["keep"],
            label=label,
            id=next(iter(named["id"]), None),
            group=next(iter(named["group"]), None),
            clocks=named["time"],
            per=list(dict.fromkeys(named["per"])),
            case=case,
            is_hidden=is_hidden,
            for_search=for_search,
            is_fitted=fitted is not None,
        )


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


def _check_per(names: list[Name], for_search: bool, fitted: Schema | None) -> None:
    if names and not for_search:
        raise InputError("per is for find, discover, explain, describe and reviews. Leave it out.")
    if len(names) > _MOST_ENTITY_COLUMNS:
        raise InputError(f"per is past the limit of {_MOST_ENTITY_COLUMNS} columns.")
    learned = [entity.key.name for entity in fitted.entities] if fitted else names
    if names and set(locate(learned, names)) != set(names):
        how = f"per {listed(learned)}" if learned else "without per"
        raise InputError(f"This review was learned {how}, and remembers that. Leave out per.")


def _settled(head: RawTable, named: _Named, for_search: bool) -> dict[Name, RoleDecision]:
    """The file's roles, overruled by the caller's, then by `keep`, and last by `ignore`."""
    stored = [name for name in head.names if isinstance(name, str) and _INDEX_NAME.fullmatch(name)]
    settled: dict[Name, RoleDecision] = dict.fromkeys([*stored, *head.index_columns], STORED_INDEX)
    if table := head.table:
        settled |= dict.fromkeys(table.ignore, FILE_SAYS) | dict.fromkeys(table.clocks, CLOCK)
        settled |= dict.fromkeys(table.split, SPLIT)
        if table.label is not None:
            settled[table.label] = FILES_LABEL
    settled = {name: why for name, why in settled.items() if name not in named["nominal"]}
    for keyword, role in _ROLE_OF_KEYWORD.items():
        settled |= dict.fromkeys(named[keyword], RoleDecision(role, f"named by {keyword}", "keep"))
    kept = set(named["keep"]).difference(named["text"] if for_search else ()).union(named["per"])
    settled = {name: why for name, why in settled.items() if name not in kept}
    return settled | dict.fromkeys(named["ignore"], RoleDecision("ignored", "named by ignore", ""))


def _as_fitted(schema: Schema, head: RawTable, ignored: list[Name]) -> dict[Name, RoleDecision]:
    names = schema.locate(head.names)
    if clash := [name for name in ignored if name in names]:
        raise InputError(f"Cannot ignore {listed(clash)}: it was learned from.")
    return {
        name: RoleDecision(cast(Kind, column.kind), "as it was learned", "")
        for name, column in zip(names, schema.columns, strict=True)
    }
