"""Groups of rows that are not independent: copies, and the rows of one subject."""

from functools import partial

import numpy as np

from nearkin.arrays import Floats, Rows, components_of
from nearkin.neighbors.duplicates import row_hashes
from nearkin.sampling import rows_within, sample_rows
from nearkin.schema.columns import Name
from nearkin.schema.dataset import Dataset, RowBatch
from nearkin.schema.encoders import categories_in, text_hashes
from nearkin.schema.raw_table import RawTable

_SAMPLE_CELLS, _FEWEST_SAMPLED = 500_000, 1_000
_COMMON_FRACTION = 0.05  # A fractional value in a smaller share of rows recurs only in copies.
_NO_KEY = -1


def dependent_groups(data: Dataset, some: RowBatch | None = None) -> Rows:
    """For `some` rows or for all, a group number that copies and a subject's rows share.

    Groups are the connected components of those two relations, numbered by first appearance.
    Identical rows are not copies if the table has so few values that they would agree by chance.
    """
    size = rows_within(_SAMPLE_CELLS, len(data.columns), _FEWEST_SAMPLED)
    sample = data.take(sample_rows(data.height, size)).values
    runner, copy_keys = data.partitions.runner, partial(_copy_keys, sample, data.height)
    if some is None:
        rows, keys = np.arange(data.height), runner.results(copy_keys, data.values)
    else:
        rows, keys = some.rows, [copy_keys(some.values)]
    copies = _firsts(np.concatenate(keys))
    if data.group is None:
        return np.unique(copies, return_inverse=True)[1]
    subjects = data.read_at(partial(_subject_keys, data.group), [data.group], rows)
    return _components(copies, _firsts(np.concatenate(subjects)))


def _components(copies: Rows, subjects: Rows) -> Rows:
    """The components of the graph that links row i to ``copies[i]`` and to ``subjects[i]``."""
    from scipy.sparse import csr_array  # Only tables with subjects pay for this import.

    size, links = len(copies), np.column_stack([copies, subjects]).ravel()
    return components_of(
        csr_array((np.ones(2 * size), links, 2 * np.arange(size + 1)), (size, size))
    )


def _firsts(keys: Rows) -> Rows:
    """For each row, the first with its key."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return np.where(keys == _NO_KEY, np.arange(len(keys)), firsts[places])


def _copy_keys(sample: Floats, height: int, values: Floats) -> Rows:
    """Each row's hash, or `_NO_KEY` if height × Π (share of each of its values) is 1 or more.

    That product is how many such rows independent columns would give by chance.
    """
    rows, expected = np.arange(len(values)), np.full(len(values), float(height))
    for position in range(values.shape[1]):
        known, cells = np.sort(sample[:, position]), values[rows, position]
        shares = (known.searchsorted(cells, "right") - known.searchsorted(cells)) / len(known)
        expected *= np.where((cells % 1 > 0) & (shares < _COMMON_FRACTION), 0, shares)
        rows, expected = rows[expected >= 1], expected[expected >= 1]
        if not len(rows):
            break
    keys = row_hashes(values)
    keys[rows] = _NO_KEY
    return keys


def _subject_keys(name: Name, cells: RawTable) -> Rows:
    texts, codes = categories_in(cells, name)
    return np.append(text_hashes(texts).astype(np.int64), _NO_KEY)[codes]
