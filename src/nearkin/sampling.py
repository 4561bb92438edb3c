"""Seeds, and seeded samples of rows."""

from collections.abc import Callable, Mapping
from numbers import Integral

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.errors import InputError

RandomState = int | np.random.RandomState | np.random.Generator | None
_SEEDS = 2**31 - 1


def seed_of(random_state: RandomState) -> int:
    """As in scikit-learn: a number repeats, a generator moves on, and None is NumPy's own."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(_SEEDS))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(_SEEDS))
    if not isinstance(random_state, Integral) or random_state < 0:
        raise InputError(
            "random_state must be a whole number, 0 or more, a NumPy RandomState or None, "
            f"not {random_state!r}."
        )
    return int(random_state)


def sample_rows(rows: int, size: int, seed: int = 0) -> Rows:
    """A seeded sample of row positions in rising order: all of them if there are few enough."""
    if rows <= size:
        return np.arange(rows)
    return np.sort(np.random.default_rng(seed).choice(rows, size, replace=False))


def rows_within(cells: int, width: int, fewest: int, most: float = np.inf) -> int:
    """How many rows of `width` columns make about so many `cells`, within these bounds."""
    return int(min(max(cells // max(width, 1), fewest), most))


def places_of(ranks: Rows, sizes: Rows) -> list[Rows]:
    """Rising `ranks` among all items, as places within each run of `sizes` items."""
    ends = np.cumsum(sizes)
    runs = np.split(ranks, np.searchsorted(ranks, ends[:-1]))
    return [some - start for some, start in zip(runs, ends - sizes, strict=True)]


def stratified_ranks(sizes: Rows, quotas: Mapping[int, int], seed: int) -> dict[int, Rows]:
    """A stratified sample, from the classes' sizes alone: j under c means "row j of class c"."""
    rng = np.random.default_rng(seed)
    return {c: np.sort(rng.choice(sizes[c], quota, replace=False)) for c, quota in quotas.items()}


def rows_of_ranks(ranks: Mapping[int, Rows], codes: Codes, before: Rows) -> Rows:
    """The rising rows that `stratified_ranks` means, in a run of rows whose classes are `codes`.

    `before[c]` rows of class c come ahead of the run. Rows without a class have the code -1.
    """
    keys = (codes + 1).astype(np.min_scalar_type(len(before)))  # Narrow integers sort fastest.
    order = np.argsort(keys, kind="stable")
    ends = np.bincount(keys, minlength=len(before) + 1).cumsum()
    found = []
    for code, wanted in ranks.items():
        members, local = order[ends[code] : ends[code + 1]], wanted - before[code]
        found.append(members[local[(local >= 0) & (local < len(members))]])
    return np.sort(np.concatenate(found))


def farthest_first(
    distances_from: Callable[[int], Floats],
    nearest: Floats,
    count: int,
    weights: Floats | float = 1,
) -> list[int]:
    """Farthest-first traversal: again and again, pick the point that is farthest from those picked.

    `nearest` has each point's distance to what is known at the start, and `distances_from(point)`
    the distances from one point to all. A point's distance counts times its entry in `weights`.
    """
    picked: list[int] = []
    while len(picked) < min(count, len(nearest)):
        picked.append(int((nearest * weights).argmax()))
        nearest = np.minimum(nearest, distances_from(picked[-1]))
        nearest[picked[-1]] = -np.inf
    return picked


def at_most(items: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` items, evenly spaced (a systematic sample)."""
    return items[:: max(1, -(-len(items) // count))]
