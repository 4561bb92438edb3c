"""Each column's role, why it has it, and how to change it."""

from dataclasses import dataclass, field
from typing import Any, Unpack

from nearkin.docstrings import with_shared_parameters
from nearkin.job import Job, Options
from nearkin.results import TABLE, Result
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset
from nearkin.schema.roles.role import Role
from nearkin.schema.schema import Schema


@dataclass(frozen=True, eq=False, repr=False)
class Description(Result):
    """What a table's columns are taken to be.

    Attributes
    ----------
    roles : dict of str
        Each column's role. Rows are compared on the columns that are "number", "date" or
        "nominal", and in a search "text". The others are "clock", "group", "key", "label" or
        "ignored".
    reasons : dict of str
        Why each column has its role.
    changes : dict of str
        For most columns, the keyword or flag that changes the role.
    notices : tuple of str
        What was left out unasked, and anything that would stop a job.

    Examples
    --------
    >>> import nearkin
    >>> described = nearkin.describe({"n": [1, 2, 3], "kg": [70, 62, 81]})
    >>> described.roles["n"]
    'key'
    >>> described.schema.names
    ['kg']
    """

    roles: dict[Name, Role]
    reasons: dict[Name, str]
    changes: dict[Name, str]
    notices: tuple[str, ...]
    data: Dataset = field(repr=False, metadata=TABLE)

    @property
    def schema(self) -> Schema:
        """The `Schema` that was inferred, through which other rows can be read."""
        return self.data.schema


@with_shared_parameters
def describe(X: Any, y: Any = None, **options: Unpack[Options]) -> Description:
    """Say what each column is taken to be, given the arguments that a job would get.

    Parameters
    ----------
    %(X, y)
    %(options)

    Returns
    -------
    Description
        Each column's role, the reason for it, and the way to change it.

    See Also
    --------
    Schema : Reads other rows in the same way.

    Examples
    --------
    >>> import nearkin
    >>> nearkin.describe({"n": [1, 2, 3], "kg": [70, 62, 81], "ill": list("yny")}, "ill").roles
    {'n': 'key', 'kg': 'number', 'ill': 'label'}
    """
    data = Job.start(X, options, y, for_search=True, describes=True, strict=False).data
    decisions = data.decisions.items()
    reasons = {name: decision.reason for name, decision in decisions}
    changes = {name: decision.change for name, decision in decisions if decision.change}
    return Description(data.schema.roles, reasons, changes, data.notices, data)
