"""A weighted Euclidean distance on mixed columns (HEOM), in which text adds 1 − TF-IDF cosine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from nearkin.arrays import Floats, Rows
from nearkin.neighbors import workers
from nearkin.neighbors.cosine_index import CosineIndex, cosine_distances
from nearkin.neighbors.metric import Norm, decode_categories
from nearkin.neighbors.simd import Singles
from nearkin.neighbors.top_k import TopK
from nearkin.neighbors.weighted_euclidean import few_nearest, keep_smallest, squared_distances, tile
from nearkin.sampling import farthest_first
from nearkin.schema.text.tfidf import TermMatrix

_PAIRS_AT_ONCE = 200_000
Texts = Mapping[int, TermMatrix]  # by a text column's place: a missing text, then each template


def text_squares(vectors: TermMatrix, codes: Floats, others: Floats) -> Floats:
    """Return codes × others: squared distances, from 0 to 1, between a text column's codes."""
    return cosine_distances(vectors, decode_categories(codes), decode_categories(others))


@dataclass(frozen=True, eq=False)
class WeightedMetric:
    """A weight multiplies its column's squared difference.

    `typical` is the root mean square distance between two of the table's rows.
    """

    weights: Floats
    texts: Texts
    typical: float

    @property
    def plain_weights(self) -> Floats:
        """The weights for the kernels, which cannot read text: a text column's is 0."""
        weights = self.weights.copy()
        weights[list(self.texts)] = 0
        return weights

    def to_templates(self, points: Floats) -> dict[int, Floats]:
        """Return, by text column, what each template adds to each point's squared distance."""
        squares = {}
        for place, vectors in self.texts.items():
            own, every = decode_categories(points[:, place]), np.arange(vectors.shape[0])
            squares[place] = self.weights[place] * cosine_distances(vectors, own, every)
        return squares

    def between(self, points: Floats, rows: Floats) -> Floats:
        """Return the distances, as points × rows."""
        return np.sqrt(self.squares_to(rows)(points), dtype=np.float64)

    def squares_to(self, rows: Floats) -> Callable[[Floats], Singles]:
        """Return the squared distances as a function of the points, with the rows laid out once."""
        tiles, weights = tile(rows), self.plain_weights
        texts = {p: CosineIndex.of(v, decode_categories(rows[:, p])) for p, v in self.texts.items()}

        def from_points(points: Floats) -> Singles:
            squares = squared_distances(tiles, points, weights)
            for place, index in texts.items():
                codes = decode_categories(points[:, place])
                index.add_distances(codes, self.weights[place], squares)
            return squares

        return from_points

    def far_apart(self, points: Floats, count: int, to_known: Floats | float = np.inf) -> Floats:
        """Pick points by farthest-first traversal, from their distances to what is known."""
        squares_from, known = self.squares_to(points), np.full(len(points), to_known)

        def distances_from(place: int) -> Floats:
            return np.sqrt(squares_from(points[[place]]).ravel(), dtype=np.float64)

        return points[farthest_first(distances_from, known, count)]

    def nearest_of(self, points: Floats, rows: Floats) -> tuple[Rows, Floats]:
        """Return each point's nearest of `rows`, and its distance."""
        places, lengths = self.nearest(points, rows, 1)
        return places[:, 0], lengths[:, 0]

    def nearest(self, points: Floats, rows: Floats, k: int) -> tuple[Rows, Floats]:
        """Return each point's `k` nearest of `rows`, or all if fewer, and their distances."""
        k = min(k, len(rows))
        if not self.texts:
            return few_nearest(tile(rows), points, self.weights, k)
        to_rows, best = self.squares_to(rows), TopK.empty(len(points), k)

        def look_up(some: slice) -> None:
            keep_smallest(to_rows(points[some]), best.at(some))

        workers.map_blocks(look_up, len(points), _PAIRS_AT_ONCE // len(rows))
        return best.finished(Norm.EUCLIDEAN)
