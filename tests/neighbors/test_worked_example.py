from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.neighbors.conflicts import published_scans as scans
from nearkin.neighbors.metric import Ball

TABLE = pl.read_csv(Path(__file__).with_name("worked_example.csv"))
X, BALL = TABLE.select("a", "b", "c", "d").to_numpy(order="c"), Ball.of(0.1, "euclidean")


def test_buckets():
    assert scans.bucket_numbers(X, BALL).tolist() == [2, 2, 2, 3, 4, 2, 1, 4]


def test_the_eight_distances_in_order_and_the_flags(monkeypatch):
    buckets = scans.bucket_numbers(X, BALL)
    order, trace = np.argsort(buckets, kind="stable"), []

    def traced_total(x, i, _, j, norm):
        total = ((x[i] - x[j]) ** 2).sum()
        trace.append((order[i] + 1, order[j] + 1, round(total**0.5, 2)))
        return total

    monkeypatch.setattr(scans, "pair_rdist", traced_total)
    flags, codes = np.zeros(8, bool), TABLE["class"].to_numpy()[order]
    scans.scan_marked.py_func(
        X[order], codes, BALL, scans.bucket_edges(buckets[order]), flags, 0, 8
    )
    assert trace == [
        (7, 6, 0.09), (1, 6, 0.19), (1, 4, 0.21), (2, 6, 0.09),
        (3, 6, 0.19), (3, 4, 0.19), (4, 5, 0.04), (8, 4, 0.08),
    ]  # fmt: skip
    assert flags[np.argsort(order)].tolist() == [0, 1, 0, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(("method", "distances"), [("marked", 8), ("brute", 28)])
def test_through_the_library(method, distances):
    region = nearkin.positive_region(TABLE, "class", 0.1, scale=None, method=method)
    assert np.flatnonzero(region.positive).tolist() == [0, 2]
    assert region.distances_computed == distances
    assert "'id'" in region.notices[0]
