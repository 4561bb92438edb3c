"""The forest that learns a table's classes, for its out-of-bag votes and its importances."""

import math

import numpy as np

from nearkin.arrays import Codes, Floats, Rows
from nearkin.models.forest import Forest
from nearkin.sampling import rows_of_ranks, stratified_ranks

# Fitted on public tables
_TREES, _MIN_SPLIT_ROWS, _SPLIT_COLUMN_SHARE, _MAX_SPLIT_COLUMNS = 150, 14, 0.4, 24
_BAG_SHARE = 0.63  # of the training rows, as many as a bootstrap sample has
_TRAINING_ROWS = 10_000  # unless the classes are so many that each would get too few
_MIN_CLASS_ROWS = (8, 50)  # among those, if classes are many and if they are few


def class_forest(matrix: Floats, rows: Rows, codes: Codes, seed: int) -> Forest:
    """Each tree's bag is drawn without replacement (subagging), which spares weights."""
    train, width, rng = training_sample(codes, seed), matrix.shape[1], np.random.default_rng(seed)
    bags = rng.integers(256, size=(_TREES, len(train)), dtype=np.uint8) < 256 * _BAG_SHARE
    bags[~bags.any(axis=1)] = True
    most_tried = max(_MAX_SPLIT_COLUMNS, math.isqrt(width))
    tried = min(math.ceil(_SPLIT_COLUMN_SHARE * width), most_tried)
    fewest = min(_MIN_SPLIT_ROWS, 2 + len(train) // max(10, 4 * int(codes.max())))
    return Forest.grown(matrix, rows[train], codes[train], bags, rng, tried, fewest)


def training_sample(codes: Codes, seed: int) -> Rows:
    """A stratified sample in proportion to the classes' sizes, with a floor for small classes."""
    sizes = np.bincount(codes)
    floor = np.clip(_TRAINING_ROWS // len(sizes), *_MIN_CLASS_ROWS)
    quotas = np.ceil(sizes * _TRAINING_ROWS / len(codes)).astype(np.int64).clip(floor, sizes)
    ranks = stratified_ranks(sizes, dict(enumerate(quotas.tolist())), seed)
    return rows_of_ranks(ranks, codes, np.zeros_like(sizes))
