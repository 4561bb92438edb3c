"""Searches built on matrix products: each query's distances to its k nearest rows."""

from collections.abc import Callable

import faiss
import numpy as np
from sklearn.neighbors import NearestNeighbors

Search = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def scikit_learn(rows: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    return NearestNeighbors(n_neighbors=k, algorithm="brute").fit(rows).kneighbors(queries)[0]


def in_float32(rows: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    return np.sqrt(faiss.knn(queries.astype("f4"), rows.astype("f4"), k)[0])


PRODUCT_SEARCHES: list[Search] = [scikit_learn, in_float32]


def product_boundary(search: Search, x: np.ndarray, y: np.ndarray, radius: float) -> np.ndarray:
    boundary = np.zeros(len(y), bool)
    for label in np.unique(y):
        boundary[y == label] = search(x[y != label], x[y == label], 1)[:, 0] <= radius
    return boundary
