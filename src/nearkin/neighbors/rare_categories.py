"""An inverted index for nearest-neighbour searches in columns with many rare categories.

In such a column nearly all pairs differ by 1, so bounding boxes cannot prune. A search therefore
first treats every rare category as unequal to all others and to itself. That is right for most
pairs, and never underestimates a distance. It then corrects the few rows that share a rare category
with the query point, which it reads from the index.
"""

from typing import NamedTuple

import numpy as np

from nearkin.arrays import Floats, Mask, Rows
from nearkin.neighbors.compiler import lean_kernel
from nearkin.neighbors.metric import MISSING_CODE, decode_categories, encode_categories
from nearkin.neighbors.reduced_distance import pair_rdist
from nearkin.neighbors.top_k import NearestSearch, improve

_MANY_CATEGORIES, _MOST_ROWS_IF_RARE = 32, 128


def have_many_categories(matrix: Floats) -> Mask:
    """Flag the columns that have more than `_MANY_CATEGORIES` categories."""
    flags: Mask = matrix.max(axis=0) > _MANY_CATEGORIES * MISSING_CODE
    return flags


class RareCategories(NamedTuple):
    """The rows of each rare category, in the columns that have many.

    Attributes
    ----------
    columns
        The matrix columns that are indexed.
    starts, members
        Category c of the k-th column has the rows `members[starts[k, c] : starts[k, c + 1]]`.
        A common category has none. The last category stands for all those that no row has.
    is_common
        Flags for the common categories, columns × categories.
    """

    columns: Rows
    starts: Rows
    members: Rows
    is_common: Mask

    @classmethod
    def among(cls, matrix: Floats, rows: Rows) -> "RareCategories | None":
        """Index some rows of a matrix. Return None if no column has many rare categories."""
        length, found, filled = int(decode_categories(matrix.max())) + 2, [], 0
        for column in np.flatnonzero(have_many_categories(matrix)):
            indices = decode_categories(matrix[rows, column])
            sizes = np.bincount(indices, minlength=length)
            is_common = sizes > _MOST_ROWS_IF_RARE
            sizes[is_common] = 0
            if np.count_nonzero(sizes) >= _MANY_CATEGORIES:
                order = np.argsort(indices, kind="stable")
                members = rows[order[~is_common[indices[order]]]]
                found.append((column, filled + np.append(0, sizes.cumsum()), members, is_common))
                filled += len(members)
        if not found:
            return None
        columns, starts, groups, are_common = zip(*found, strict=True)
        return cls(
            np.array(columns), np.array(starts), np.concatenate(groups), np.array(are_common)
        )

    def categories_in(self, matrix: Floats) -> Rows:
        """Return each row's category in each indexed column."""
        indices = decode_categories(matrix.take(self.columns, axis=1))
        return indices.clip(max=self.is_common.shape[1] - 1)

    def merged(self, matrix: Floats, side: int) -> Floats:
        """Copy a matrix, giving all rare categories one new code.

        The code differs between `side` 0, the indexed rows, and `side` 1, the query points.
        """
        copy, code = matrix.copy(), encode_categories(np.array(self.is_common.shape[1] + side))
        is_common = self.is_common[np.arange(len(self.columns)), self.categories_in(matrix)]
        copy[:, self.columns] = np.where(is_common, matrix[:, self.columns], code)
        return copy


@lean_kernel
def add_category_matches(
    rare: RareCategories, search: NearestSearch, categories: Rows, matrix: Floats, norm: int
) -> int:
    """Offer each point the rows that share a rare category with it, at their true distances.

    Returns the number of pairs compared.
    """
    (points, excluded, codes, best), compared = search, 0
    for p in range(len(points)):
        for k in range(len(rare.columns)):
            start, stop = rare.starts[k, categories[p, k]], rare.starts[k, categories[p, k] + 1]
            for row in rare.members[start:stop]:
                if codes[row] != excluded[p]:
                    improve(best, p, row, pair_rdist(points, p, matrix, row, norm))
                    compared += 1
    return compared
