"""The roles that only a column's cells can settle."""

import re
from operator import itemgetter, lt

import numpy as np

from nearkin.errors import InputError
from nearkin.schema.columns import Column, Name
from nearkin.schema.partitions import Partitions
from nearkin.schema.roles import role
from nearkin.schema.roles.clocks import clocks_among
from nearkin.schema.roles.declared import DeclaredRoles
from nearkin.schema.roles.free_text import is_text
from nearkin.schema.roles.role import RoleDecision
from nearkin.schema.roles.subjects import FEWEST_NAMED, are_subjects, is_named_like_subjects
from nearkin.schema.roles.transient_ids import are_ephemeral_ports, are_named_ids, come_in_bursts
from nearkin.schema.row_sample import ColumnSample, sample_columns
from nearkin.schema.statistics import ColumnStatistics, LabelSource
from nearkin.schema.text.status_codes import slots_in

_KEY_NAME = re.compile(r"(?i:(.*[ _.-])?id|index|row([ _.]?(names?|number|no))?)|.*[a-z](Id|ID)")
_UNNAMED_FIRST = re.compile(r"(?i)unnamed(_|: )0(\.\d+)?|")
# The fewest rows in which a counter is told: rising from 0 or 1, in any order, and with holes.
_FEWEST_COUNTED, _FEWEST_SHUFFLED, _FEWEST_WITH_HOLES = 3, 10, 50

Decisions = dict[Name, RoleDecision]


def decide(
    table: Partitions, declared: DeclaredRoles, labels: LabelSource
) -> tuple[ColumnStatistics, Decisions]:
    """Every column's role, and the statistics of those that may be compared.

    A sample of the rows shows text, clocks and transient ids. A full pass settles the rest.
    """
    head, decisions = table.head, declared.settled | _by_sample(table, declared)
    if declared.is_fitted:
        decisions = dict.fromkeys(head.names, role.NOT_LEARNED) | decisions
    compares_text = declared.for_search and not declared.is_fitted
    texts = [name for name, why in decisions.items() if why.role == "text" and compares_text]
    names = [name for name in head.names if name not in decisions or name in texts]
    given = {name: Column(name, "nominal") for name in declared.nominal}
    given |= _text_columns(table, texts)
    statistics = ColumnStatistics.of(table, names, given, labels, {})
    if not statistics.height:
        raise InputError("The table has no rows.")
    if long := [name for name in statistics.mostly_long() if name not in declared.kept]:
        given |= {name: Column(name, "nominal") for name in long}
        statistics = ColumnStatistics.of(table, names, given, labels, statistics.origins)
    if head.is_numbers and not (given or declared.kept or declared.id is not None):
        return statistics, dict.fromkeys(head.names, role.BY_KIND["number"]) | decisions
    for place, name in enumerate(names):
        if name not in texts:
            decisions[name] = _by_statistics(statistics, place, declared, name in long)
    if declared.group is None:
        decisions |= _subjects_by_name(statistics, declared)
    return statistics, {name: decisions[name] for name in head.names}


def _by_sample(table: Partitions, declared: DeclaredRoles) -> Decisions:
    head, file = table.head, table.head.table
    if head.is_numbers:
        return {}
    known = {*declared.settled, *declared.nominal, *(file.measured if file else ())}
    samples = sample_columns(table, [name for name in head.names if name not in known])
    clocks = clocks_among(samples, bool(file and file.is_cytometry))

    def decision(name: Name, sample: ColumnSample) -> RoleDecision | None:
        if name in clocks:
            return role.CLOCK
        if are_named_ids(sample) or ((clocks or declared.clocks) and come_in_bursts(sample)):
            return role.TRANSIENT_IDS
        if are_ephemeral_ports(sample):
            return role.PORTS
        if is_text(sample):
            return role.TEXT
        # The full pass would come to the same, but slowly.
        is_key = sample.never_repeats and not (file and name in file.doubts)
        return role.DISTINCT_TEXT if is_key else None

    found = ((name, decision(name, sample)) for name, sample in samples.items())
    return {
        name: why
        for name, why in found
        if why and (name not in declared.kept or (declared.for_search and why is role.TEXT))
    }


def _text_columns(table: Partitions, names: list[Name]) -> dict[Name, Column]:
    columns = {name: Column(name, "text") for name in names}
    for name, sample in sample_columns(table, names).items():
        if sample.kind == "string":
            slots = slots_in(sample.cells.tolist(), sample.is_partial)
            columns[name] = Column(name, "text", slots=slots)
    return columns


def _by_statistics(
    statistics: ColumnStatistics, place: int, declared: DeclaredRoles, is_long: bool
) -> RoleDecision:
    name, kind = statistics.names[place], statistics.kinds[place]

    def is_key(categories: int, cells: int) -> bool:
        """Whether cells are mostly distinct. In a tiny table, they must all be."""
        return categories > max(cells / 2, 10) or categories >= statistics.height > 3

    if name in declared.nominal:
        return RoleDecision("nominal", declared.nominal[name], "ignore")
    if name in declared.kept:
        return RoleDecision(kind, "named by keep", "ignore")
    if kind == "nominal" and statistics.has_enough_categories(place, is_key):
        return role.LONG_IDS if is_long else role.DISTINCT_TEXT
    if is_long:
        return RoleDecision("nominal", "numbers too long to be amounts", "keep")
    may_count = kind == "number" and not statistics.table.head.is_array
    return role.COUNTER if may_count and _counts_rows(statistics, place) else role.BY_KIND[kind]


def _subjects_by_name(statistics: ColumnStatistics, declared: DeclaredRoles) -> Decisions:
    """The id if it repeats, or else the column with most values among those named like subjects."""
    table, found, key = statistics.table, [], declared.id
    if key not in (None, *declared.kept, *declared.per) and lt(*table.count_distinct(key)):
        return {key: role.REPEATED_ID}
    for place, (name, kind) in enumerate(zip(statistics.names, statistics.kinds, strict=True)):
        if not is_named_like_subjects(name) or name in (*declared.kept, *declared.named_nominal):
            continue
        count, present = table.count_distinct(name)
        is_whole = statistics.extremes.lows[place] % 1 == statistics.extremes.highs[place] % 1 == 0
        if kind in ("number", "nominal") and is_whole and count < present:
            values = statistics.categories([place])[place] if count < FEWEST_NAMED else ()
            if (verdict := are_subjects(name, count, values)) is not False:
                decision = role.SUBJECTS if verdict else role.UNSURE._replace(role=kind)
                found.append((count, {name: decision}))
    return max(found, key=itemgetter(0))[1] if found else {}


def _counts_rows(statistics: ColumnStatistics, place: int) -> bool:
    """Whether a column only numbers the rows, in any order and even if some rows have gone.

    Measurements as dense as that would repeat. A column that is named like a key need not be
    dense, and an unnamed first column may repeat, as the index of joined frames does.
    """
    low, high, has_missing = (each[place] for each in statistics.extremes)
    name, rows = statistics.names[place], statistics.height
    if has_missing or low != np.rint(low) or high != np.rint(high) or rows < _FEWEST_COUNTED:
        return False
    title = name if isinstance(name, str) else "number"
    if _UNNAMED_FIRST.fullmatch(title):
        return bool(low in (0, 1) and high > _FEWEST_SHUFFLED) or statistics.never_repeats(place)
    if _KEY_NAME.fullmatch(title):
        return statistics.never_repeats(place)
    if rows < _FEWEST_SHUFFLED:
        return low in (0, 1) and high - low == rows - 1 and statistics.rises(place)
    widest = 2 * rows - 3 if rows >= _FEWEST_WITH_HOLES else rows - 1
    return bool(rows - 1 <= high - low <= widest) and statistics.never_repeats(place)
