"""Cosine distances between sparse unit vectors, through an inverted index.

SciPy's sparse product spends most of its time on the million columns of hashed terms, of which a
search's few texts use hardly any.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors.compiler import lean_kernel
from nearkin.neighbors.simd import Singles

_ROUNDING = 1e-5  # by which a vector's cosine with itself may miss 1
_FEWEST_BUCKETS = 4095  # so that most terms find theirs empty, which the processor predicts
_POSTING = np.dtype([("term", "i4"), ("owner", "u4"), ("weight", "f8")])


class CosineIndex(NamedTuple):
    """Some rows of a CSR matrix, by term.

    Attributes
    ----------
    vectors
        The matrix's `indptr`, `indices` and `data`.
    starts, postings
        The postings of the terms whose lowest bits are b run from `starts[b]` to `starts[b + 1]`.
    owners
        For each indexed row, its number in the postings, which is shared if a row is listed twice.
    """

    vectors: tuple[Any, Any, Floats]
    starts: Rows
    postings: Any
    owners: Rows

    @classmethod
    def of(cls, matrix: Any, rows: Rows) -> Self:
        distinct, owners = np.unique(rows, return_inverse=True)
        size = int((matrix.indptr[distinct + 1] - matrix.indptr[distinct]).sum())
        starts = np.zeros(2 ** max(size, _FEWEST_BUCKETS).bit_length() + 2, np.int64)
        vectors = matrix.indptr, matrix.indices, matrix.data
        index = cls(vectors, starts, np.empty(size, _POSTING), owners)
        _fill(index, distinct)
        return index

    def add_distances(self, rows: Rows, weight: float, out: Singles) -> None:
        """Add weight × (1 − cosine) to `out`, which is these rows × the indexed ones."""
        _add_distances(self, rows, weight, np.empty(self.owners.max(initial=0) + 1), out)


def cosine_distances(matrix: Any, some: Rows, others: Rows) -> Floats:
    """Return 1 − cosine between rows of a CSR matrix, as `some` × `others`."""
    if len(some) < len(others):  # Reading a row is quicker than indexing it.
        return cosine_distances(matrix, others, some).T
    out = np.zeros((len(some), len(others)), np.float32)
    CosineIndex.of(matrix, others).add_distances(some, 1.0, out)
    return out.astype(np.float64)


@lean_kernel
def _fill(index: CosineIndex, rows: Rows) -> None:
    """Sort the rows' terms into their buckets, by counting sort."""
    (indptr, terms, weights), starts, mask = index.vectors, index.starts, len(index.starts) - 3
    for row in rows:
        for term in terms[indptr[row] : indptr[row + 1]]:
            starts[np.uint64((term & mask) + 2)] += 1
    for bucket in range(2, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for owner, row in enumerate(rows):
        for at in range(indptr[row], indptr[row + 1]):
            term, end = terms[at], np.uint64((terms[at] & mask) + 1)
            posting = index.postings[np.uint64(starts[end])]
            posting["term"], posting["owner"], posting["weight"] = term, owner, weights[at]
            starts[end] += 1


@lean_kernel
def _add_distances(
    index: CosineIndex, rows: Rows, weight: float, line: Floats, out: Singles
) -> None:
    (indptr, terms, weights), starts, mask = index.vectors, index.starts, len(index.starts) - 3
    for place, row in enumerate(rows):
        if not place or row != rows[place - 1]:
            line[:] = 1
            for at in range(indptr[row], indptr[row + 1]):
                term, own, bucket = terms[at], weights[at], terms[at] & mask
                for k in range(starts[np.uint64(bucket)], starts[np.uint64(bucket + 1)]):
                    posting = index.postings[np.uint64(k)]
                    line[posting["owner"]] -= own * posting["weight"] * (posting["term"] == term)
            for k in range(len(line)):
                line[k] = weight * line[k] if line[k] >= _ROUNDING else 0.0
        sums = out[place]
        for k in range(len(sums)):
            sums[k] += line[np.uint64(index.owners[k])]
