"""A multi-stage all-to-all shuffle that keeps the rows' order and bounds the size of each task.

Dask's own shuffle is for data frames, and does not keep the rows' order from one attempt to the
next, which the flags kept beside a shard rely on.
"""

import math
from functools import partial
from itertools import pairwise
from operator import getitem

import numpy as np

from nearkin.distributed.cluster import Cluster
from nearkin.schema.partitions import Future, joined

Message = tuple[np.ndarray, ...]  # each row's destination, then any arrays with an entry per row
_MAX_FANOUT = 16  # more destinations take several stages, or there would be a task for every pair
_BATCHES_PER_THREAD, _SMALL_BYTES = 16, 2**23


def exchange(
    cluster: Cluster, messages: list[Future], destinations: range, sizes: list[int] | None = None
) -> list[Future]:
    """Regroup the messages' rows into one message for each destination.

    `sizes` are estimates of the messages' bytes. Without them, the messages are measured first.
    """
    if len(destinations) == 1:
        return cluster.map(joined, [messages])
    sizes = sizes or cluster.gather(cluster.map(_size_of, messages))
    stages = math.ceil(round(math.log(len(destinations), _MAX_FANOUT), 6))
    fanout = math.ceil(round(len(destinations) ** (1 / stages), 6))
    edges = [destinations.start + len(destinations) * k // fanout for k in range(fanout + 1)]
    split = cluster.map(partial(_split, edges), _batches(cluster, messages, sizes))
    del messages  # Dask frees a result after its last use only if no future refers to it.
    positions = [(whole, branch) for whole in split for branch in range(fanout)]
    pieces = cluster.map(getitem, *zip(*positions, strict=True))
    if stages == 1:
        return cluster.spread(joined, [pieces[branch::fanout] for branch in range(fanout)])
    measured = cluster.map(_sizes_of, split)
    del split, positions
    piece_sizes, arrived = np.array(cluster.gather(measured)), []
    for branch, (first, last) in enumerate(pairwise(edges)):
        onward = pieces[branch::fanout], range(first, last), piece_sizes[:, branch].tolist()
        arrived += exchange(cluster, *onward)
        pieces[branch::fanout] = [None] * len(piece_sizes)
    return arrived


def _size_of(message: Message) -> int:
    return sum(array.nbytes for array in message)


def _batches(cluster: Cluster, messages: list[Future], sizes: list[int]) -> list[list[Future]]:
    """Group consecutive messages into batches that fit one task and keep every thread busy.

    A batch's messages must first move to one worker, so only small or very many ones are grouped.
    """
    share = sum(sizes) // cluster.threads + 1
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
