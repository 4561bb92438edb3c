"""The result of a search with no example."""

from dataclasses import dataclass, field
from functools import cached_property

from nearkin.arrays import Rows
from nearkin.io.names import counted
from nearkin.rare.explain import Explanation, explain_rows
from nearkin.rare.verdict import JudgedGroup
from nearkin.results import TABLE, Result
from nearkin.schema.dataset import Dataset

_FEWEST_ROWS = 100  # in a smaller table, most rows are among each other's nearest


@dataclass(frozen=True, eq=False, repr=False)
class RareGroup(JudgedGroup, Result):
    """One of the small groups that `discover` lists.

    Attributes
    ----------
    exemplar : int
        The member from which it was found, and from which to start a review.
    members : ndarray of int
        Its rows, the exemplar first and then the most alike.
    isolation : float
        From 0 to 1, how clearly the group is small and apart.
    is_clearly_apart : bool
        Whether `isolation` is high, and well above what the table's other rows get.
    nearby : ndarray of int
        The members, and the rows around them.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(6, 0.5, (10, 3)), rng.normal(0, 1, (300, 3))])
    >>> [group] = nearkin.discover(X, 1).groups
    >>> group.exemplar < 10, len(group.members), group.is_ordinary
    (True, 10, False)
    """

    exemplar: int
    members: Rows
    isolation: float
    is_clearly_apart: bool
    nearby: Rows = field(repr=False)
    data: Dataset = field(repr=False, metadata=TABLE)
    _ROWS = "These rows"
    _IF_ORDINARY = "These rows lie towards the table's edge, but do not stand apart as a group."

    @cached_property
    def explanation(self) -> Explanation:
        """What `explain` gives for the members, computed on first use."""
        return explain_rows(self.data, self.members, self.nearby)


@dataclass(frozen=True, eq=False, repr=False)
class Discovery(Result):
    """A table's small groups, as `discover` returns them.

    Attributes
    ----------
    groups : list of RareGroup
        The most isolated first. No row is in two. There are none if nothing stands apart.
    known : int or None
        With an earlier table, how many groups were passed over because it had them too.
    notices : tuple of str
        What to know about how the table was read.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(6, 0.5, (10, 3)), rng.normal(0, 1, (300, 3))])
    >>> nearkin.discover(X, 1).verdict
    '1 small group stands clearly apart in the 310 rows.'
    """

    groups: list[RareGroup]
    known: int | None
    notices: tuple[str, ...]
    data: Dataset = field(repr=False, metadata=TABLE)

    @property
    def verdict(self) -> str:
        """Whether there is anything to find, in a sentence."""
        small = "small" if self.known is None else "new small"
        rows = f"the {counted(self.data.height, 'row')}"
        clear = sum(group.is_clearly_apart for group in self.groups)
        if not self.groups and self.data.height < _FEWEST_ROWS:
            return f"No {small} group stands apart in {rows}, which are too few to be sure."
        if not self.groups:
            return f"No {small} group stands apart in {rows}."
        if not clear:
            return f"No {small} group stands clearly apart in {rows}; those listed are the oddest."
        groups = f"{clear:,} {small} " + ("group stands" if clear == 1 else "groups stand")
        if others := sum(not group.is_ordinary for group in self.groups) - clear:
            return f"{groups} clearly apart in {rows}, and {others:,} more less so."
        return f"{groups} clearly apart in {rows}."
