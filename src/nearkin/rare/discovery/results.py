"""The result of a search with no example."""

from dataclasses import dataclass, field
from functools import cached_property

from nearkin.arrays import Rows
from nearkin.io.names import counted, rate
from nearkin.rare.discovery.traits import Trait
from nearkin.rare.explain import Explanation, explain_rows
from nearkin.results import TABLE, Result
from nearkin.schema.dataset import Dataset

_FEWEST_ROWS = 100  # in a smaller table, most rows are among each other's nearest


@dataclass(frozen=True, eq=False, repr=False)
class RareGroup(Result):
    """One of the groups that `discover` lists.

    Attributes
    ----------
    exemplar : int
        A typical member, from which to start a review.
    members : ndarray of int
        Its rows, the exemplar first.
    traits : list of Trait
        The few columns that set it apart, beside their usual values.
    is_clearly_apart : bool
        Whether it is more than chance gives, allowing for all the groups that were tried.
    evidence : float
        The log of the ratio by which it passes its tests. It is positive if it is clearly apart.
    isolation : float
        From 0 to 1, how small and apart it is in the graph of nearest neighbours, as in `find`.
    nearby : ndarray of int
        The members, and the rows around them.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(6, 0.5, (10, 3)), rng.normal(0, 1, (300, 3))])
    >>> [group] = nearkin.discover(X, 1).groups
    >>> group.exemplar < 10, len(group.members), group.is_clearly_apart
    (True, 10, True)
    """

    exemplar: int
    members: Rows
    traits: list[Trait]
    is_clearly_apart: bool
    evidence: float
    isolation: float
    nearby: Rows = field(repr=False)
    data: Dataset = field(repr=False, metadata=TABLE)

    @property
    def is_ordinary(self) -> bool:
        """The opposite of `is_clearly_apart`."""
        return not self.is_clearly_apart

    @property
    def verdict(self) -> str:
        """`is_clearly_apart` in plain words."""
        if self.is_clearly_apart:
            return "These rows form a small group that stands clearly apart from the rest."
        return "These rows lie towards the table's edge, but do not stand apart as a group."

    @cached_property
    def explanation(self) -> Explanation:
        """What `explain` gives for the members, computed on first use."""
        return explain_rows(self.data, self.members, self.nearby)


@dataclass(frozen=True, eq=False, repr=False)
class Change(RareGroup):
    """A group that is new, has surged or has vanished since an earlier table.

    It has the attributes of a `RareGroup`, and is always clearly apart. Its `isolation` is
    1 − the lower rate / the higher. The rows of a group that has vanished are the earlier table's.

    Attributes
    ----------
    count, earlier_count : int
        Its number of rows in the table, and in the earlier one.
    rate, earlier_rate : float
        Its share of the rows in each.

    Examples
    --------
    >>> import nearkin
    >>> old = {"status": [200] * 495 + [500] * 5}
    >>> [change] = nearkin.discover({"status": [200, 200, 200, 500] * 100}, against=old).groups
    >>> change.verdict
    'Surged: 100 rows (25%), from 5 (1%).'
    """

    count: int
    rate: float
    earlier_count: int
    earlier_rate: float

    @property
    def verdict(self) -> str:
        """What has happened, with the counts and rates."""
        now = f"{counted(self.count, 'row')} ({rate(self.rate)})" if self.count else "no rows"
        before = f"{self.earlier_count:,} ({rate(self.earlier_rate)})"
        if not self.earlier_count:
            return f"New: {now}, from none."
        if self.rate > self.earlier_rate:
            return f"Surged: {now}, from {before}."
        return f"{'Nearly gone' if self.count else 'Gone'}: {now}, from {before}."


@dataclass(frozen=True, eq=False, repr=False)
class Discovery(Result):
    """What `discover` returns.

    Attributes
    ----------
    groups : list of RareGroup
        The clearest first. No row is in two. With an earlier table, each is a `Change`.
    outliers : ndarray of int
        Up to ten lone rows outside the clear groups, the oddest first, each unlike those before it.
        With an earlier table, they are unlike its rows but too few to show a change.
    oddities : list of list of Trait
        For each of `outliers`, what is odd about it.
    vanished : list of Change
        The earlier table's groups whose rate has fallen to a tenth or less.
    earlier_rows : int or None
        The number of rows in the earlier table, if there is one.
    notices : tuple of str
        What to know about how the tables were read.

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
    outliers: Rows
    oddities: list[list[Trait]]
    vanished: list[Change]
    earlier_rows: int | None
    notices: tuple[str, ...]
    data: Dataset = field(repr=False, metadata=TABLE)
    earlier: Dataset | None = field(repr=False, metadata=TABLE)
    height: int = field(repr=False)
    is_cut_short: bool = field(repr=False)  # whether further groups may be as clear as the last

    @property
    def verdict(self) -> str:
        """Whether there is anything to find, in a sentence."""
        rows, clear = counted(self.height, "row"), sum(g.is_clearly_apart for g in self.groups)
        fewest = min(self.height, self.earlier_rows or self.height)
        doubt = ", which are too few to be sure" if fewest < _FEWEST_ROWS else ""
        number = f"{'At least ' if self.is_cut_short else ''}{clear:,}"
        if self.earlier_rows is None:
            if not clear:
                return f"No small group stands apart in the {rows}{doubt}."
            groups = "group stands" if clear == 1 else "groups stand"
            return f"{number} small {groups} clearly apart in the {rows}."
        rows, gone = f"{rows}, against the earlier {self.earlier_rows:,}", len(self.vanished)
        have = "has" if gone == 1 else "have"
        after = f" {counted(gone, 'group')} {have} vanished." if gone else ""
        if not clear:
            return f"Nothing is new or has surged in the {rows}{doubt}.{after}"
        groups = "group is new or has" if clear == 1 else "groups are new or have"
        return f"{number} {groups} surged in the {rows}.{after}"
