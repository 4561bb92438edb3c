"""The result of a search for a rare class."""

from dataclasses import dataclass, field
from functools import cached_property

from nearkin.arrays import Floats, Rows
from nearkin.rare import constants as fitted
from nearkin.rare.explain import Explanation, explain_rows
from nearkin.results import TABLE, Result
from nearkin.schema.columns import Column
from nearkin.schema.dataset import Dataset


@dataclass(frozen=True, eq=False, repr=False)
class Found(Result):
    """The rows like the seeds, as `find` returns them.

    Attributes
    ----------
    members : ndarray of int
        The start of `ranking` that has the best expected F1. Seeds come first.
    ranking : ndarray of int
        Rows, the likeliest first, going on well past the members. Non-members are left out.
    scores : ndarray of float
        For each entry of `ranking`, the probability that it belongs with the seeds. Those of
        "leri" only order the rows.
    expected_precision : float or None
        The share of `members` that is expected to belong: their mean score. None for "leri".
    expected_recall : float or None
        The share of the class that `members` is expected to hold: their part of all `scores`.
    isolation : float
        From 0 to 1, how clearly the rows nearest to the seeds form a small group that is apart.
        ``top`` does not change it.
    is_clearly_apart : bool
        Whether `isolation` is high, and well above what the table's other rows get.
    seeds : ndarray of int
        The seed rows as given. It is empty for example rows.
    method : str
        "auto" or "leri".
    core : ndarray of int or None
        The rows of the first phase of "leri", and None for "auto".
    notices : tuple of str
        What to know about how the table was read and searched.
    examples : ndarray of float
        The values of the example rows, in the columns compared.
    columns : tuple
        The columns compared, with any categories that only the examples have.

    Examples
    --------
    >>> import nearkin
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(6, 0.5, (10, 3)), rng.normal(0, 1, (300, 3))])
    >>> found = nearkin.find(X, [0])
    >>> len(found.members), found.explanation.recall
    (10, 1.0)
    >>> found.verdict
    'The nearest rows form a small group that stands clearly apart from the rest.'
    """

    members: Rows
    ranking: Rows
    scores: Floats
    expected_precision: float | None
    expected_recall: float | None
    isolation: float
    is_clearly_apart: bool
    seeds: Rows
    method: str
    core: Rows | None
    notices: tuple[str, ...]
    non_members: Rows = field(repr=False)
    examples: Floats = field(repr=False)
    columns: tuple[Column, ...] = field(repr=False, metadata=TABLE)
    data: Dataset = field(repr=False, metadata=TABLE)

    @property
    def is_ordinary(self) -> bool:
        """Whether `isolation` is so low that nothing suggests a group of its own."""
        return self.isolation < fitted.ORDINARY

    @property
    def verdict(self) -> str:
        """`isolation` in plain words, judged against what this table's other rows get."""
        if self.is_clearly_apart:
            return "The nearest rows form a small group that stands clearly apart from the rest."
        if self.isolation >= fitted.CLEARLY_APART:
            return "The nearest rows form a small group, but other rows often form one as distinct."
        if not self.is_ordinary:
            return "The nearest rows stand somewhat apart from the rest, but their edge is unsure."
        return (
            "The seed looks like an ordinary row: no small group around it stands apart, "
            "so these are only the rows most like it."
        )

    @cached_property
    def explanation(self) -> Explanation:
        """What `explain` gives for the members, computed on first use."""
        return explain_rows(self.data, self.members, self.ranking)
