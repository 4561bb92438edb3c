"""A multi-stage all-to-all shuffle that keeps the rows' order and bounds the size of each task.

Dask's own shuffle is for data frames, and does not keep the rows' order from one attempt to the
next, which the flags kept beside a shard rely on.
"""

import math
from functools import partial
from itertools import pairwise

import numpy as np

from nearkin.arrays import Rows
from nearkin.distributed.cluster import Cluster
from nearkin.schema.partitions import Future, joined

Message = tuple[np.ndarray, ...]  # each row's destination, then any arrays with an entry per row
_MAX_FANOUT = 16  # more destinations take several stages, or there would be a task for every pair
_BATCHES_PER_THREAD, _SMALL_BYTES = 16, 2**23


def exchange(
    cluster: Cluster, messages: list[Future], destinations: range, sizes: Rows | None = None
) -> list[Future]:
    """Regroup the messages' rows into one message for each destination.

    `sizes` are estimates of the messages' bytes. Without them, the messages are measured first.
    """
    if len(destinations) == 1:
        return cluster.map(joined, [messages])
    sizes = np.array(cluster.gather(cluster.map(_size_of, messages))) if sizes is None else sizes
    stages = math.ceil(round(math.log(len(destinations), _MAX_FANOUT), 6))
    fanout = math.ceil(round(len(destinations) ** (1 / stages), 6))
    edges = [destinations.start + len(destinations) * k // fanout for k in range(fanout + 1)]
    split = cluster.map(partial(_split, edges), _batches(cluster, messages, sizes))
    del messages  # Dask frees a result after its last use only if no future refers to it.
    branches = cluster.split(split, fanout)
    if stages == 1:
        return cluster.spread(joined, branches)
    measured = cluster.map(_sizes_of, split)
    del split
    branch_sizes, arrived = np.transpose(cluster.gather(measured)), []
    for (first, last), piece_sizes in zip(pairwise(edges), branch_sizes, strict=True):
        arrived += exchange(cluster, branches.pop(0), range(first, last), piece_sizes)
    return arrived


def _size_of(message: Message) -> int:
    return sum(array.nbytes for array in message)


def _batches(cluster: Cluster, messages: list[Future], sizes: Rows) -> list[list[Future]]:
    """Group consecutive messages into batches that fit one task and keep every thread busy.

    A batch's messages must first move to one worker, so only small or very many ones are grouped.
    """
    share = int(sizes.sum()) // cluster.threads + 1
    capacity = min(cluster.shard_bytes, share, max(share // _BATCHES_PER_THREAD, _SMALL_BYTES))
    batches: list[list[Future]] = []
    filled = math.inf
    for message, size in zip(messages, sizes, strict=True):
        if filled + size > capacity:
            batches.append([])
            filled = 0
        batches[-1].append(message)
        filled += size
    return batches


def _split(edges: list[int], messages: list[Message]) -> list[Message]:
    message = joined(messages)
    wanted = ((first <= message[0]) & (message[0] < last) for first, last in pairwise(edges))
    positions = map(np.flatnonzero, wanted)
    return [tuple(array.take(some, axis=0) for array in message) for some in positions]


def _sizes_of(pieces: list[Message]) -> list[int]:
    return [_size_of(piece) for piece in pieces]
