"""How far rows are from a few others, where a tree would not repay its building."""

import numpy as np

from nearkin.data.metric import Floats, Norm, Rows
from nearkin.kernels.compiler import kernel
from nearkin.kernels.totals import pair_total


@kernel
def shrink_remoteness(remoteness: Floats, matrix: Floats, others: Rows) -> None:
    """Lower each of the first rows' entries to its least squared distance from one of `others`."""
    for row in range(len(remoteness)):
        for other in others:
            total = pair_total(matrix, row, other, Norm.EUCLIDEAN)
            remoteness[row] = np.minimum(remoteness[row], total)
