"""A prefilter for tables in which one class has most of the rows.

The majority's rows are searched, unsorted, in a tree of the other rows. Those that have no conflict
there are positive, and never need to be put in a tree themselves.
"""

import numpy as np

from nearkin.arrays import Codes, Floats, Mask, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.cost_model import BlockCost, build_steps
from nearkin.neighbors.kdtree.conflicts import SearchCounts, search_rows
from nearkin.neighbors.kdtree.traversal import new_packet
from nearkin.neighbors.kdtree.tree import build_tree, split_weights
from nearkin.neighbors.metric import Ball

_DOMINANT, _COUNTED_ROWS, _SAMPLED_ROWS, _LEAST_STRIDE = 0.8, 512, 256, 100
_WORTH_SAVING = 1_000_000  # steps


def majority_prefilter(
    matrix: Floats, codes: Codes, among: Mask, columns: Rows, ball: Ball
) -> tuple[Mask, int]:
    """Flag majority-class rows that are sure to be positive. Also return the distances taken.

    No row is flagged if brute force costs less than building a tree of the majority, or if a sample
    shows that this search costs more than that, or that many of its rows have a conflict.
    """
    positive, stride = np.zeros(len(codes), np.bool_), 1 + len(codes) // _COUNTED_ROWS
    sizes = np.bincount(codes[::stride][among[::stride]], minlength=1)
    building = build_steps(1 + stride * int(sizes.max()), matrix.shape[1])
    if sizes.max() < _DOMINANT * sizes.sum() or building < _WORTH_SAVING:
        return positive, 0
    is_dominant = codes == sizes.argmax()
    rows, others = np.flatnonzero(among & is_dominant), np.flatnonzero(among & ~is_dominant)
    if not len(others):
        return among.copy(), 0
    if BlockCost(len(rows) * len(others), len(rows), len(columns)).min_steps() < building:
        return positive, 0
    tree = build_tree(matrix, others, codes, split_weights(matrix.shape[1], columns.tolist()))
    is_open = np.ones(len(tree.classes), np.bool_)

    def search(some: Rows, max_steps: float = np.inf) -> SearchCounts:
        packet = new_packet(tree, columns, ball)
        return SearchCounts(
            *search_rows(tree, packet, matrix, codes, some, positive, is_open, max_steps)
        )

    sample = rows[:: max(_LEAST_STRIDE, len(rows) // _SAMPLED_ROWS)].copy()
    max_steps = building * len(sample) / len(rows)
    counts = search(sample, max_steps)
    if counts.steps > max_steps or counts.conflicts > (1 - _DOMINANT) * counts.queried:
        return np.zeros_like(positive), counts.distances
    chunks = workers.run(lambda a, b: search(rows[a:b]), len(rows), first=4096, at_once=True)
    return positive, sum(each.distances for each in (counts, *chunks))
