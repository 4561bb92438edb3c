"""What was inferred from a table, as a plain value through which other rows can be read."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, get_args

from nearkin.errors import InputError
from nearkin.schema.columns import Column, Kind, Name
from nearkin.schema.components import Components
from nearkin.schema.encoders import encode_columns, infinity_message, locate
from nearkin.schema.entities.entity import Entity
from nearkin.schema.features import Features, first_infinity, side_by_side
from nearkin.schema.raw_table import RawTable
from nearkin.schema.roles.role import Role, RoleDecision


@dataclass(frozen=True)
class Schema:
    """How a table's columns are parsed and encoded, and the role of each.

    A schema is fitted on one table and never changes. Estimators, saved reviews, example rows,
    earlier tables and Dask partitions are all read through one, so a value means the same in each.

    Attributes
    ----------
    columns : tuple of Column
        The columns that rows are compared on. Each has a ``name``, a ``kind`` and, if it is
        nominal, its ``categories``.
    decisions : dict
        For every column, its ``role``, the ``reason`` for that and the keyword to ``change`` it.
    is_selection : bool
        Whether `columns` were chosen from a wider table, as the most variable genes are.
    components : Components or None
        For cells, the principal components of the variable genes, on which a search compares them.
        Their ``transform`` takes new cells.
    entities : tuple of Entity
        For each column that `per` named, its entities' usual values. The last of `columns` are
        derived from them.
    pattern : str or None
        The pattern by which a log's lines gave their fields.

    See Also
    --------
    describe : Infers a schema.

    Examples
    --------
    >>> import nearkin
    >>> schema = nearkin.describe({"kg": [70.5, 62, 81], "shop": ["web", "web", "mall"]}).schema
    >>> schema.transform({"shop": ["web", "kiosk"], "kg": [55, None]}).values
    array([[55.,  1.],
           [nan,  2.]])
    >>> nearkin.Schema.from_json(schema.to_json()) == schema
    True
    """

    columns: tuple[Column, ...]
    decisions: Mapping[Name, RoleDecision] = field(default_factory=dict)
    is_selection: bool = False
    components: Components | None = None
    entities: tuple[Entity, ...] = ()
    pattern: str | None = None

    @property
    def names(self) -> list[Name]:
        """The names of `columns`."""
        return [column.name for column in self.columns]

    @property
    def extended_columns(self) -> tuple[Column, ...]:
        """`columns`, and then a column for each of any `components`."""
        return self.columns + (self.components.columns if self.components else ())

    @property
    def roles(self) -> dict[Name, Role]:
        """The role of every column of the table."""
        return {name: decision.role for name, decision in self.decisions.items()}

    def transform(self, X: Any) -> Features:
        """Read rows as the schema's own table was read.

        Parameters
        ----------
        X : table
            A table in memory that has the schema's `columns`, in any order and among any others.

        Returns
        -------
        Features
            Its ``values`` are rows × columns of unscaled floats: a date is seconds since 1970, a
            category its index, and a missing value NaN. A category that the schema has not seen
            gets a new index, and is listed in the result's own ``columns``.
        """
        table = completed(RawTable.of(X), self)
        sources = self.locate(table.names)
        if None in sources:
            raise InputError(f"The new rows lack the column {self.names[sources.index(None)]!r}.")
        encoded = list(encode_columns(table, sources, self.columns))
        values = side_by_side([vector for _, vector in encoded], table.height)
        if at := first_infinity(values):
            raise InputError(infinity_message(at[0], self.names[at[1]]))
        return Features(values, tuple(column for column, _ in encoded))

    def locate(self, names: Sequence[Name]) -> list[Name | None]:
        """Find the schema's columns in another table, whose names may differ in case or type.

        Parameters
        ----------
        names : sequence
            The names of the other table's columns.

        Returns
        -------
        list
            For each of `columns`, one of `names`, or None if the table lacks it.
        """
        return locate(self.names, names)

    def to_json(self) -> str:
        """Write the schema as JSON, which holds the table's categories and log templates.

        Returns
        -------
        str
            What `from_json` reads.
        """
        roles = [{"name": name, **why._asdict()} for name, why in self.decisions.items()]
        fields = schema_fields(self) | {"roles": roles, "is_selection": self.is_selection}
        return json.dumps(fields, default=str)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read a schema back.

        Parameters
        ----------
        text : str
            What `to_json` wrote.

        Returns
        -------
        Schema
        """
        try:
            fields = json.loads(text)
            decisions = {_name(role.pop("name")): RoleDecision(**role) for role in fields["roles"]}
            roles = {"decisions": decisions, "is_selection": fields["is_selection"]}
            return cls(**vars(schema_from_fields(fields)) | roles)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"This is not the JSON of a schema: {error!r}.") from error

    def with_merged_case(self) -> Self:
        """The same schema, but with categories that differ only in letter case read as one."""
        columns = (column._replace(merged=column.kind == "nominal") for column in self.columns)
        return replace(self, columns=tuple(columns))


def completed(cells: RawTable, schema: Schema) -> RawTable:
    """Return a table with what `schema` takes from it: fields, genes and derived columns."""
    cells = with_fields_of(cells, schema).including(schema.names)
    if cells.derived or not schema.entities:
        return cells
    derived = (each for entity in schema.entities for each in entity.derive_from(cells))
    return cells.with_derived({column.name: values for column, values in derived})


def with_fields_of(cells: RawTable, schema: Schema) -> RawTable:
    """Apply the schema's pattern to a log that was read without one."""
    log = cells.table
    if not (schema.pattern and log and log.format == "log") or log.options.pattern:
        return cells
    from nearkin.io.formats.patterns import with_fields

    return RawTable.of(with_fields(log, schema.pattern))


def schema_fields(schema: Schema) -> dict[str, Any]:
    """The columns and any fitted steps, as every file stores them."""
    steps = {
        "components": schema.components and schema.components._asdict(),
        "entities": [entity.to_dict() for entity in schema.entities],
        "pattern": schema.pattern,
    }
    columns = [column.to_dict() for column in schema.columns]
    return {"columns": columns} | {name: step for name, step in steps.items() if step}


def schema_from_fields(fields: Any) -> Schema:
    columns = tuple(map(Column.from_dict, fields["columns"]))
    if any(column.kind not in get_args(Kind) for column in columns):
        raise ValueError("a column is of an unknown kind")
    return Schema(
        columns,
        components=Components.from_dict(fields.get("components")),
        entities=tuple(map(Entity.from_dict, fields.get("entities", ()))),
        pattern=str(fields["pattern"]) if "pattern" in fields else None,
    )


def _name(value: Name | list[Any]) -> Name:
    """JSON writes a tuple, such as a pandas column of several levels, as a list."""
    return tuple(value) if isinstance(value, list) else value
