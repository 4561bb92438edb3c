"""The roles that only a column's cells can settle."""

import re

import numpy as np

from nearkin.errors import InputError
from nearkin.schema.columns import Column
from nearkin.schema.partitions import Partitions
from nearkin.schema.roles import role
from nearkin.schema.roles.clocks import clocks_among
from nearkin.schema.roles.declared import DeclaredRoles
from nearkin.schema.roles.free_text import is_text
from nearkin.schema.roles.role import Decisions, RoleDecision
from nearkin.schema.roles.subjects import subjects_by_name
from nearkin.schema.roles.transient_ids import are_ephemeral_ports, are_named_ids, come_in_bursts
from nearkin.schema.row_sample import ColumnSample, sample_columns
from nearkin.schema.statistics import ColumnStatistics
from nearkin.schema.target import LabelSource
from nearkin.schema.text.status_codes import slots_in

_KEY_NAME = re.compile(r"(?i:(.*[ _.-])?id|index|row([ _.]?(names?|number|no))?)|.*[a-z](Id|ID)")
_UNNAMED_FIRST = re.compile(r"(?i)unnamed(_|: )0(\.\d+)?|")
# The fewest rows in which a counter is told: rising from 0 or 1, in any order, and with holes.
_FEWEST_COUNTED, _FEWEST_SHUFFLED, _FEWEST_WITH_HOLES = 3, 10, 50


def decide(declared: DeclaredRoles, labels: LabelSource) -> tuple[ColumnStatistics, Decisions]:
    """Every column's role, and the statistics of those that may be compared.

    A sample of the rows shows text, clocks and transient ids. A full pass settles the rest.
    """
    table, head, job = labels.table, labels.table.head, declared.job
    decisions = declared.settled | _by_sample(table, declared)
    if job.schema:
        decisions = dict.fromkeys(head.names, role.NOT_LEARNED) | decisions
    compares_text = job.for_search and not job.schema
    texts = [name for name, why in decisions.items() if why.role == "text" and compares_text]
    names = [name for name in head.names if name not in decisions or name in texts]
    given = {name: Column(name, "nominal") for name in declared.nominal}
    worded = [sample for sample in sample_columns(table, texts) if sample.kind == "string"]
    slots = {sample.name: slots_in(sample.cells.tolist(), sample.is_partial) for sample in worded}
    given |= {name: Column(name, "text", slots=slots.get(name, ())) for name in texts}
    statistics = ColumnStatistics.of(labels, names, given)
    if not statistics.height:
        raise InputError("The table has no rows.")
    long = [name for name in statistics.mostly_long() if name not in declared.kept]
    statistics = statistics.with_nominal(long)
    if head.is_numbers and not (statistics.given or declared.kept or declared.id is not None):
        return statistics, dict.fromkeys(head.names, role.BY_KIND["number"]) | decisions
    for place, name in enumerate(names):
        if name not in texts:
            decisions[name] = _by_statistics(statistics, place, declared, name in long)
    if declared.group is None:
        decisions |= subjects_by_name(statistics, declared)
    return statistics, {name: decisions[name] for name in head.names}


def _by_sample(table: Partitions, declared: DeclaredRoles) -> Decisions:
    head, file = table.head, table.head.table
    if head.is_numbers:
        return {}
    known = {*declared.settled, *declared.nominal, *(file.measured if file else ())}
    samples = sample_columns(table, [name for name in head.names if name not in known])
    clocks = clocks_among(samples, bool(file and file.is_cytometry))

    def decision(sample: ColumnSample) -> RoleDecision | None:
        if sample.name in clocks:
            return role.CLOCK
        if are_named_ids(sample) or ((clocks or declared.clocks) and come_in_bursts(sample)):
            return role.TRANSIENT_IDS
        if are_ephemeral_ports(sample):
            return role.PORTS
        if is_text(sample):
            return role.TEXT
        # The full pass would come to the same, but slowly.
        is_key = sample.never_repeats and not (file and sample.name in file.doubts)
        return role.DISTINCT_TEXT if is_key else None

    found = {sample.name: why for sample in samples if (why := decision(sample))}
    # A search compares a kept text as text. Any other guess yields to `keep`.
    texts = [name for name, why in found.items() if why is role.TEXT and declared.job.for_search]
    return {name: why for name, why in found.items() if name not in declared.kept or name in texts}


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
