"""From any table to a `Dataset`: infer its `Schema`, or take a fitted one, and encode the rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple, get_args

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.errors import InputError
from nearkin.io.names import counted
from nearkin.schema.case_variants import CaseVariants
from nearkin.schema.columns import Column, Kind, Name
from nearkin.schema.components import Components
from nearkin.schema.continuous_target import NumericLabel, Task, is_continuous
from nearkin.schema.conversion import unit_of
from nearkin.schema.dataset import Dataset, Prepared
from nearkin.schema.encoders import infinity_message
from nearkin.schema.entities.deriving import with_entities
from nearkin.schema.entities.suggestion import suggestion_of_per
from nearkin.schema.features import Extremes
from nearkin.schema.partitions import Future, Partitions
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles.decide import decide
from nearkin.schema.roles.declared import DeclaredRoles
from nearkin.schema.roles.role import SUBJECTS_BY_VALUES, RoleDecision, inferred_role_notices
from nearkin.schema.roles.subjects_by_values import subjects_by_values
from nearkin.schema.schema import Schema, completed
from nearkin.schema.statistics import LABEL, ColumnStatistics, LabelSource, check_levels
from nearkin.schema.target import Labels, Target, check_classes, doubts_about_na

_COMPARED = get_args(Kind)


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


def read_dataset(X: Any, choices: Mapping[str, Any], y: Any = None, **needs: Any) -> Dataset:
    """Decide what a table's columns are, and encode those that rows are compared on.

    `X` is any table that a job takes, or something that holds a dataset, such as an `Index`.
    `choices` are the caller's `Choices`, and the keywords are those of `Needs`.
    """
    job = Needs(**needs)
    choices = {key: value for key, value in choices.items() if value is not None}
    if isinstance(ready := X.data if isinstance(X, Prepared) else X, Dataset):
        if _serves(ready, choices, y, job):
            return ready
        choices = {k: v for k, v in ready.choices.items() if job.for_search or k != "per"} | choices
    table = partitions_of(X)
    if np.isscalar(y) or (isinstance(y, tuple) and y in table.head.names):
        choices, y = {**choices, "label": y}, None
    table = table.including([*choices.values(), job.mentioned])
    table = completed_partitions(table, job.schema) if job.schema else table
    declared = DeclaredRoles.of(
        table.head, choices, y is not None, job.needs_label, job.for_search, job.schema
    )
    if declared.per:
        _check_in_memory(table)
    labels = _label_source(table, declared, y, job.task)
    data = _read(table, choices, declared, labels, job)
    # A search is only scored by its labels, which must have no say in its columns.
    if (job.needs_label or job.describes) and (name := subjects_by_values(data)) is not None:
        declared = replace(declared, settled=declared.settled | {name: SUBJECTS_BY_VALUES})
        data = _read(table, choices, declared, labels, job)
    if job.schema or not job.for_search:
        return data
    if declared.per:
        return with_entities(data, declared.per)
    return replace(data, notices=data.notices + suggestion_of_per(data))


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
    table, schema, choices = partitions_of(X), known.schema, {"case": known.choices.get("case")}
    if not table.in_memory:
        if schema.components:
            raise InputError("Cells are compared in memory, not on Dask.")
        # Each partition would give the categories that the schema lacks codes of its own.
        names = [name for name in schema.locate(table.head.names) if name is not None]
        parts = table.runner.gather(table.read(partial(_categories_in, schema), names))
        columns = (
            column._replace(categories=tuple(dict.fromkeys(chain(*each))))
            for column, *each in zip(schema.columns, *parts, strict=True)
        )
        schema = replace(schema, columns=tuple(columns))
        for column in schema.columns:
            check_levels(f"Column {column.name!r}", len(column.categories), table.most_categories)
    return replace(read_dataset(table, choices, schema=schema), kept=known.kept)


def _categories_in(schema: Schema, partition: RawTable) -> list[tuple[str, ...]]:
    return [column.categories for column in schema.transform(partition).columns]


def partitions_of(X: Any) -> Partitions:
    """Return the cells of any table that a job takes, without columns that were derived."""
    ready = X.data if isinstance(X, Prepared) else X
    if isinstance(ready, Dataset):
        head = ready.partitions.head
        return Partitions(head.with_derived({})) if head.derived else ready.partitions
    return X if isinstance(X, Partitions) else Partitions(RawTable.of(X))


def _serves(data: Dataset, choices: Mapping[str, Any], y: Any, job: Needs) -> bool:
    """Whether a dataset that was read earlier will do as it is."""
    if any(np.size(references) for key, references in choices.items() if key != "keep"):
        raise InputError("Name the columns' roles when the Index is built, not afterwards.")
    asks_more = choices or job.needs_label or job.schema or y is not None
    return not asks_more and job.for_search == data.for_search


def _label_source(
    table: Partitions, declared: DeclaredRoles, y: Any, task: Task | None
) -> LabelSource:
    """Where the labels are, and whether they are a continuous target."""
    labels = LabelSource(declared.label, None) if y is None else LabelSource(None, table.split(y))
    if task is None or task == "classification":
        return labels
    if task == "auto" and declared.label in declared.nominal:
        return labels
    numbers, runner = labels.as_numbers(table), table.runner
    continuous, notices = is_continuous(runner.gather(runner.map(NumericLabel.at, numbers)), task)
    return labels._replace(continuous=numbers if continuous else None, notices=notices)


def _read(
    table: Partitions,
    choices: Mapping[str, Any],
    declared: DeclaredRoles,
    labels: LabelSource,
    job: Needs,
) -> Dataset:
    statistics, decisions = decide(table, declared, labels)
    variants = CaseVariants(declared.case, table.head.table is not None)
    inferred = _infer_columns(statistics, decisions, variants)
    classes = variants.settled(declared.label or "y", statistics.categories([LABEL])[LABEL])
    if job.needs_label:
        are_named = declared.label in declared.nominal or job.task == "classification"
        check_classes(
            len(classes), {""} if are_named else statistics.label_kinds, statistics.height
        )

    file_notices = table.head.table.changes if table.head.table else ()
    role_notices = [] if job.schema else inferred_role_notices(decisions)
    notices = [*file_notices, *role_notices, *variants.notices, *labels.notices]
    doubts = [*_doubts(statistics, labels), *variants.doubts]
    doubts += doubts_about_na(table.head, declared.label, classes)
    if not (inferred or job.schema):
        doubts.append(" ".join(["No columns are left to compare rows on.", *notices]))
    if doubts and job.strict:
        raise InputError(doubts[0])

    schema = job.schema or _new_schema(table.head, tuple(inferred.values()), decisions, job)
    if schema.components:
        notices.append(schema.components.notice)
    if job.schema and declared.case == "merge":
        schema = schema.with_merged_case()
    is_as_scanned = not (job.schema or variants.has_merged or statistics.constants)
    if statistics.has_values and (doubts or is_as_scanned):
        rows = _scanned_rows(statistics, schema, list(inferred), list(classes))
    else:
        rows = _transformed_rows(table, schema, labels, list(classes))

    target, labelled_sizes = _target(statistics, declared, labels, classes, rows.codes)
    if job.needs_label and (missing := statistics.height - labelled_sizes.sum()):
        verb = "has" if missing == 1 else "have"
        notices.append(f"Left out {counted(missing, 'row')} that {verb} no label.")
    groups = (name for name, decision in decisions.items() if decision.role == "group")
    return Dataset(
        partitions=table,
        choices=choices,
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
        labelled_sizes=labelled_sizes,
        extremes=rows.extremes,
        notices=(*notices, *doubts),
    )


def _new_schema(
    head: RawTable, columns: tuple[Column, ...], decisions: Mapping[Name, RoleDecision], job: Needs
) -> Schema:
    components = None
    if job.for_search and job.takes_distances:
        no_numbers = {name for name, decision in decisions.items() if decision.role != "number"}
        components = Components.of(head, no_numbers)
    pattern = head.table.options.pattern if head.table else None
    return Schema(columns, {}, head.is_selection, components, pattern=pattern)


def _infer_columns(
    statistics: ColumnStatistics, decisions: Mapping[Name, RoleDecision], variants: CaseVariants
) -> dict[int, Column]:
    """The columns that are compared, by their place in the statistics."""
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
            return Column(name, kind, settled, missing, statistics.is_typed(place), merged)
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


def _doubts(statistics: ColumnStatistics, labels: LabelSource) -> list[str]:
    """The file's doubts about the columns whose numbers are used, and any infinity among them."""
    table, used = statistics.table.head.table, set(statistics.names).difference(statistics.given)
    if labels.continuous:
        used.add(labels.name)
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


def _transformed_rows(
    table: Partitions, schema: Schema, labels: LabelSource, classes: list[Any]
) -> _Rows:
    encoded = labels.map(table, partial(_transform, schema, classes), schema.names)
    values, codes, extremes = (table.runner.map(itemgetter(n), encoded) for n in range(3))
    columns = encoded[0][3] if table.in_memory else schema.columns
    return _Rows(values, codes, Extremes.joined(table.runner.gather(extremes)), columns)


def _transform(
    schema: Schema, classes: list[Any], partition: RawTable, labels: Labels | None
) -> tuple[Any, ...]:
    features = schema.transform(partition)
    return features.values, labels and labels.among(classes), features.extremes, features.columns


def _target(
    statistics: ColumnStatistics,
    declared: DeclaredRoles,
    labels: LabelSource,
    classes: Counter[Any],
    codes: list[Future],
) -> tuple[Target | None, Rows]:
    """The target, and the number of labelled rows in each partition."""
    if labels.name is None and labels.given is None:
        return None, statistics.sizes
    target = Target(
        name=labels.name,
        codes=statistics.table.runner.array(codes, statistics.sizes, np.int32),
        classes=tuple(classes),
        sizes=np.array(list(classes.values()), np.int64),
        is_hidden=declared.is_hidden,
        values=labels.continuous,
    )
    return target, statistics.labelled_sizes
