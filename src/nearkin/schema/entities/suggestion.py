"""The notice that suggests `per`, where columns look like columns of entities."""

import re

from nearkin.io.names import listed
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset

_ENTITY_NAME = re.compile(
    r"(?i)(.*[ _.-])?(account|acct|card|customer|client|user|member|merchant|seller|vendor|shop|"
    r"store|product|item|sku|terminal|device|sensor|meter|machine|host|ip|addr|address)"
    r"([ _.-]?(id|no|nr|num|number|code|name))?"
)
_FEWEST_NAMED, _FEWEST_UNNAMED, _ROWS_EACH = 20, 100, 3


def suggestion_of_per(data: Dataset) -> tuple[str, ...]:
    """Entities are many values that each repeat, in a table that has an amount or a clock."""
    categories = {column.name: len(column.categories) for column in data.columns}

    def are_entities(name: Name) -> bool:
        is_named = data.decisions[name].role == "group" or _ENTITY_NAME.fullmatch(str(name))
        count = categories.get(name) or (data.partitions.count_distinct(name)[0] if is_named else 0)
        return (_FEWEST_NAMED if is_named else _FEWEST_UNNAMED) <= count <= data.height / _ROWS_EACH

    if not data.in_memory or data.partitions.head.is_array:
        return ()
    names = list(filter(are_entities, data.with_roles("group", "nominal", "number")))
    if not (names and set(data.with_roles("number", "clock")).difference(names)):
        return ()
    return (
        f"Many rows share each value of {listed(names, 3)}. To find rows that are odd for their "
        "own, name such a column with --per or per=.",
    )
