"""From any table to a `Dataset`: infer its `Schema`, or take a fitted one, and encode the rows."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, get_args

import numpy as np

from nearkin.arrays import Floats
from nearkin.errors import InputError
from nearkin.io.names import counted
from nearkin.schema.case_variants import CaseVariants
from nearkin.schema.columns import Column, Kind
from nearkin.schema.components import Components
from nearkin.schema.conversion import unit_of
from nearkin.schema.dataset import Dataset, Prepared
from nearkin.schema.encoders import infinity_message
from nearkin.schema.entities.deriving import with_entities, with_suggestion_of_per
from nearkin.schema.features import Extremes
from nearkin.schema.partitions import Future, Partitions
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles.decide import decide
from nearkin.schema.roles.declared import DeclaredRoles, Needs
from nearkin.schema.roles.role import SUBJECTS_BY_VALUES, Decisions, inferred_role_notices
from nearkin.schema.roles.subjects import subjects_by_values
from nearkin.schema.schema import Schema, completed
from nearkin.schema.statistics import LABEL, ColumnStatistics, check_levels
from nearkin.schema.target import Labels, LabelSource, Target, check_classes, doubts_about_na

_COMPARED = get_args(Kind)
_Inferred = dict[int, Column]  # the columns that are compared, by their place in the statistics


def read_dataset(X: Any, choices: Mapping[str, Any], y: Any = None, **needs: Any) -> Dataset:
    """Decide what a table's columns are, and encode those that rows are compared on.

    `X` is any table that a job takes, or something that holds a dataset, such as an `Index`.
    `choices` are the caller's `Choices`, and the keywords are those of `Needs`.
    """
    job = Needs(**needs)
    choices = {key: value for key, value in choices.items() if value is not None}
    if isinstance(ready := X.data if isinstance(X, Prepared) else X, Dataset):
        if any(np.size(references) for key, references in choices.items() if key != "keep"):
            raise InputError("Name the columns' roles when the Index is built, not afterwards.")
        asks_more = choices or job.needs_label or job.schema or y is not None
        if not asks_more and job.for_search == ready.for_search:
            return ready
        choices = {k: v for k, v in ready.choices.items() if job.for_search or k != "per"} | choices
    table = partitions_of(X)
    if np.isscalar(y) or (isinstance(y, tuple) and y in table.head.names):
        choices, y = {**choices, "label": y}, None
    table = table.including([*choices.values(), job.mentioned])
    table = completed_partitions(table, job.schema) if job.schema else table
    declared = DeclaredRoles(table.head, choices, y is not None, job)
    if declared.per:
        _check_in_memory(table)
    task = None if job.task == "auto" and declared.label in declared.nominal else job.task
    labels = LabelSource(table, declared.label, y, task)
    data = _read(declared, labels)
    # A search is only scored by its labels, which must have no say in its columns.
    if (job.needs_label or job.describes) and (name := subjects_by_values(data)) is not None:
        declared.settled[name] = SUBJECTS_BY_VALUES
        data = _read(declared, labels)
    if job.schema or not job.for_search:
        return data
    return with_entities(data, declared.per) if declared.per else with_suggestion_of_per(data)


def completed_partitions(table: Partitions, schema: Schema) -> Partitions:
    """Return a table with all the columns that a fitted schema takes from it."""
    if schema.entities:
        _check_in_memory(table)
    return Partitions(completed(table.head, schema)) if table.in_memory else table


def _check_in_memory(table: Partitions) -> None:
    if not table.in_memory:
        raise InputError("per, and a model that was learned with it, need a table in memory.")


def read_beside(X: Any, known: Dataset) -> Dataset:
    """Read another table as `known` was read. Its columns have the categories of both tables."""
    table, choices = partitions_of(X), {"case": known.choices.get("case")}
    schema = known.schema if table.in_memory else _with_categories_of(table, known.schema)
    return replace(read_dataset(table, choices, schema=schema), kept=known.kept)


def _with_categories_of(table: Partitions, schema: Schema) -> Schema:
    """On a cluster, each partition would give the categories that a schema lacks its own codes."""
    if schema.components:
        raise InputError("Cells are compared in memory, not on Dask.")
    names = [name for name in schema.locate(table.head.names) if name is not None]
    parts = table.runner.gather(table.read(lambda cells: schema.transform(cells).columns, names))
    columns = []
    for column, *in_parts in zip(schema.columns, *parts, strict=True):
        categories = tuple(dict.fromkeys(chain(*(each.categories for each in in_parts))))
        check_levels(f"Column {column.name!r}", len(categories), table.most_categories)
        columns.append(column._replace(categories=categories))
    return replace(schema, columns=tuple(columns))


def partitions_of(X: Any) -> Partitions:
    """Return the cells of any table that a job takes, without columns that were derived."""
    ready = X.data if isinstance(X, Prepared) else X
    if isinstance(ready, Dataset):
        head = ready.partitions.head
        return Partitions(head.with_derived({})) if head.derived else ready.partitions
    return X if isinstance(X, Partitions) else Partitions(RawTable.of(X))


def _read(declared: DeclaredRoles, labels: LabelSource) -> Dataset:
    table, head, job = labels.table, labels.table.head, declared.job
    statistics, decisions = decide(declared, labels)
    variants = CaseVariants(declared.case, head.table is not None)
    inferred = _infer_columns(statistics, decisions, variants)
    classes = variants.settled(declared.label or "y", statistics.categories([LABEL])[LABEL])
    if job.needs_label:
        are_named = declared.label in declared.nominal or job.task == "classification"
        label_kinds = {""} if are_named else statistics.label_kinds
        check_classes(len(classes), label_kinds, statistics.height)

    file_notices = head.table.changes if head.table else ()
    role_notices = [] if job.schema else inferred_role_notices(decisions)
    notices = [*file_notices, *role_notices, *variants.notices, *labels.notices]
    doubts = _doubts(statistics) + variants.doubts + doubts_about_na(head, declared.label, classes)
    if not (inferred or job.schema):
        doubts.append(" ".join(["No columns are left to compare rows on.", *notices]))
    if doubts and job.strict:
        raise InputError(doubts[0])

    schema = job.schema or _new_schema(head, inferred, decisions, job)
    if schema.components:
        notices.append(schema.components.notice)
    if job.needs_label and (missing := statistics.height - statistics.labelled_sizes.sum()):
        verb = "has" if missing == 1 else "have"
        notices.append(f"Left out {counted(missing, 'row')} that {verb} no label.")
    if job.schema and declared.case == "merge":
        schema = schema.with_merged_case()
    is_as_scanned = not (job.schema or variants.has_merged or statistics.constants)
    if statistics.has_values and (doubts or is_as_scanned):
        rows = _scanned_rows(statistics, schema, list(inferred), list(classes))
    else:
        rows = _transformed_rows(labels, schema, list(classes))

    target = None
    if labels.exists:
        target = Target(
            name=labels.name,
            codes=table.runner.array(rows.codes, statistics.sizes, np.int32),
            classes=tuple(classes),
            sizes=np.array(list(classes.values()), np.int64),
            is_hidden=declared.is_hidden,
            values=labels.continuous,
        )
    groups = (name for name, decision in decisions.items() if decision.role == "group")
    return Dataset(
        partitions=table,
        choices=declared.choices,
        for_search=job.for_search,
        schema=replace(schema, columns=rows.columns, decisions=decisions),
        kept=[schema.names.index(name) for name in declared.kept if name in schema.names],
        id=declared.id,
        group=next(groups, declared.group),
        clocks=declared.clocks,
        target=target,
        values=rows.values,
        codes=rows.codes,
        sizes=statistics.sizes,
        labelled_sizes=statistics.labelled_sizes,
        extremes=rows.extremes,
        notices=(*notices, *doubts),
    )


def _new_schema(head: RawTable, columns: _Inferred, decisions: Decisions, job: Needs) -> Schema:
    no_numbers = {name for name, decision in decisions.items() if decision.role != "number"}
    components = Components.of(head, no_numbers) if job.for_search and job.takes_distances else None
    pattern = head.table.options.pattern if head.table else None
    return Schema(tuple(columns.values()), {}, head.is_selection, components, pattern=pattern)


def _infer_columns(
    statistics: ColumnStatistics, decisions: Decisions, variants: CaseVariants
) -> _Inferred:
    names, kinds, head = statistics.names, statistics.kinds, statistics.table.head
    places = [place for place, name in enumerate(names) if decisions[name].role in _COMPARED]
    categories = statistics.categories([p for p in places if kinds[p] in ("nominal", "text")])
    if head.is_numbers and not (statistics.constants or statistics.origins or categories):
        return {place: Column(names[place]) for place in places}  # There may be thousands.
    missing = head.table.options.missing_words if head.table else ()
    spellings = head.table.spellings if head.table else {}

    def column(place: int) -> Column:
        name, kind = names[place], kinds[place]
        if kind == "text":
            return statistics.given[name]._replace(categories=tuple(sorted(categories[place])))
        if kind == "nominal":
            settled = tuple(sorted(variants.settled(name, categories[place])))
            merged = variants.case == "merge"
            return Column(name, kind, settled, missing, place in statistics.as_typed, merged)
        return Column(
            name,
            kind,
            missing=missing,
            spelling=spellings.get(str(name)),
            origin=statistics.origins.get(place, 0),
            constant=statistics.constants.get(place) if kind == "number" else None,
            unit=unit_of(head, name),
        )

    return {place: column(place) for place in places}


def _doubts(statistics: ColumnStatistics) -> list[str]:
    """The file's doubts about the columns whose numbers are used, and any infinity among them."""
    table, used = statistics.table.head.table, set(statistics.names).difference(statistics.given)
    if statistics.labels.continuous:
        used.add(statistics.labels.name)
    doubts = [doubt for name, doubt in (table.doubts if table else {}).items() if name in used]
    if infinity := statistics.infinity():
        doubts.append(infinity_message(*infinity))
    return doubts


class _Rows(NamedTuple):
    """Each partition's values and classes. `columns` have any categories that a schema lacked."""

    values: list[Future]
    codes: list[Future]
    extremes: Extremes
    columns: tuple[Column, ...]


def _scanned_rows(
    statistics: ColumnStatistics, schema: Schema, places: list[int], classes: list[Any]
) -> _Rows:
    """The pass that gathered the statistics encoded the rows as `transform` would."""

    def values_of(part: Any) -> Floats:
        values: Floats = part.values
        return values if len(places) == values.shape[1] else values.take(np.array(places, int), 1)

    runner, parts = statistics.table.runner, statistics.partitions
    codes = runner.map(lambda part: part.labels and part.labels.among(classes), parts)
    extremes = Extremes._make(each[places] for each in statistics.extremes)
    return _Rows(runner.map(values_of, parts), codes, extremes, schema.columns)


def _transformed_rows(labels: LabelSource, schema: Schema, classes: list[Any]) -> _Rows:
    def transform(cells: RawTable, own: Labels | None) -> tuple[Any, ...]:
        features = schema.transform(cells)
        return features.values, own and own.among(classes), features.extremes, features.columns

    runner, encoded = labels.table.runner, labels.map(transform, schema.names)
    values, codes, extremes = (runner.map(itemgetter(n), encoded) for n in range(3))
    columns = encoded[0][3] if labels.table.in_memory else schema.columns
    return _Rows(values, codes, Extremes.joined(runner.gather(extremes)), columns)
