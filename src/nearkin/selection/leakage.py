"""Target leakage: columns that may have been recorded after the outcome."""

import math
from collections.abc import Callable

import numpy as np

from nearkin.arrays import Floats, Mask, commonest
from nearkin.schema.continuous_target import are_continuous
from nearkin.selection import constants as fitted
from nearkin.selection.search import Search
from nearkin.validation.sample import Sample


def find_giveaways(
    sample: Sample, search: Search, alone: Floats, score_without: Callable[[tuple[int, ...]], float]
) -> tuple[int, ...]:
    """Columns that predict very well `alone`, and columns that are filled for one class only.

    Either kind counts only if the other columns cannot make up for it.
    """
    baseline, found = search.scorer.baseline, tuple[int, ...]()

    def also(is_suspected: Mask) -> tuple[int, ...]:
        columns = search.with_copies([*found, *np.flatnonzero(is_suspected).tolist()])
        return tuple(columns) if len(columns) < len(search.scorer.varying) else found

    more = also(alone >= baseline + fitted.LEAKAGE_SCORE * (1 - baseline))
    if score_without(found) - score_without(more) >= fitted.LEAKAGE_LOSS * (1 - baseline):
        found = more
    revealed = _revealed_shares(sample)
    revealed[list(found)] = 0
    more = also(revealed > 0)
    # A leak takes away the errors on the rows that it reveals, however well the others predict.
    errors = (1 + fitted.SCORE_OFFSET - score_without(more)) * revealed[list(more)].max(initial=0)
    loss = score_without(found) - score_without(more)
    return more if loss >= fitted.LEAKAGE_LOSS * errors else found


def _revealed_shares(sample: Sample) -> Floats:
    """For a column that is filled for one class only, its share of that class over the classes.

    A cell is filled if it lacks its column's commonest value, be that missing, 0 or "none". That
    says nothing in a table whose columns are mostly blank, such as one of word counts.
    """
    if are_continuous(sample.targets):
        return np.zeros(len(sample.features.columns))
    columns = np.nan_to_num(sample.features.values.T, nan=np.inf)
    filled = [cells != commonest(cells)[0] for cells in columns]
    if np.mean(filled) < fitted.SPARSE_TABLE:
        return np.zeros(len(columns))
    return np.array([_revealed_share(sample, is_filled) for is_filled in filled])


def _revealed_share(sample: Sample, is_filled: Mask) -> float:
    sizes = np.bincount(sample.targets)
    filled = np.bincount(sample.targets[is_filled], minlength=len(sizes))
    code = filled.argmax()
    share, strays = filled[code] / sizes[code], filled.sum() - filled[code]
    if strays > fitted.LEAKAGE_STRAYS * filled[code] or share < fitted.LEAKAGE_SHARE:
        return 0.0
    independent = len(np.unique(sample.groups[is_filled]))
    log_chance = independent * math.log(sizes[code] / len(is_filled))
    return share / np.count_nonzero(sizes) if log_chance < math.log(fitted.LEAKAGE_CHANCE) else 0.0
