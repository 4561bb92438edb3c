"""A `Scaler` applied to a whole table, in one pass on all threads."""

import numpy as np

from nearkin.data.metric import GAP, Floats
from nearkin.data.scaling import Scaler
from nearkin.kernels.compiler import lean_kernel, read_only
from nearkin.kernels.lanes import aligned
from nearkin.kernels.workers import Workers

_CELLS_WORTH_A_THREAD = 2**18
_LEAST_LINE = 256  # cells; short rows are taken several at a time


def scaled_matrix(scaler: Scaler, values: Floats, workers: Workers) -> Floats:
    """The same as `scaler.transform(values)`."""
    values, width = read_only(values), values.shape[1]
    matrix = aligned(values.size, np.float64).reshape(values.shape)
    offsets, spans = np.tile([scaler.offsets, scaler.spans], -(-_LEAST_LINE // width))

    def fill(start: int, stop: int) -> None:
        source, part = values[start:stop], matrix[start:stop]
        _stretch(source.ravel(), offsets, spans, part.ravel())
        scaler.finish(source, part)

    workers.run(fill, len(values), first=1 + _CELLS_WORTH_A_THREAD // width, at_once=True)
    return matrix


@lean_kernel
def _stretch(values: Floats, offsets: Floats, spans: Floats, out: Floats) -> None:
    for start in range(0, len(values), len(offsets)):
        source, line = values[start : start + len(offsets)], out[start:]
        for k in range(len(source)):
            value = (source[k] - offsets[k]) / spans[k]
            line[k] = value if value == value else GAP
