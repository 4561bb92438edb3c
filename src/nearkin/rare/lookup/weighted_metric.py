"""A weighted Euclidean distance on mixed columns (HEOM), in which text adds 1 − TF-IDF cosine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from nearkin.arrays import Floats, Rows, slices
from nearkin.neighbors.metric import Norm, decode_categories
from nearkin.neighbors.simd import Singles
from nearkin.neighbors.top_k import TopK
from nearkin.neighbors.weighted_euclidean import few_nearest, keep_smallest, squared_distances, tile
from nearkin.sampling import farthest_first
from nearkin.schema.text.tfidf import TermMatrix, cosines

_PAIRS_AT_ONCE = 1_000_000
_ROUNDING = 1e-5  # by which a text's cosine with itself may miss 1
Texts = Mapping[int, TermMatrix]  # by a text column's place: a missing text, then each template


def text_squares(vectors: TermMatrix, codes: Floats, others: Floats) -> Floats:
    """Return codes × others: squared distances, from 0 to 1, between a text column's codes."""
    own, places = _distinct_vectors(vectors, codes)
    theirs, inverse = _distinct_vectors(vectors, others)
    return _cosine_distances(own, theirs)[places][:, inverse]


def _distinct_vectors(vectors: TermMatrix, codes: Floats) -> tuple[TermMatrix, Rows]:
    """Return the TF-IDF vectors that these category codes use, and each code's place in them."""
    rows, places = np.unique(decode_categories(codes), return_inverse=True)
    return vectors[rows], places


def _cosine_distances(some: TermMatrix, others: TermMatrix) -> Floats:
    squares = 1 - cosines(some, others)
    squares[squares < _ROUNDING] = 0
    return squares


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
            own = vectors[decode_categories(points[:, place])]
            squares[place] = self.weights[place] * _cosine_distances(own, vectors)
        return squares

    def between(self, points: Floats, rows: Floats) -> Floats:
        """Return the distances, as points × rows."""
        return self.to(rows)(points)

    def to(self, rows: Floats) -> Callable[[Floats], Floats]:
        """Return `between` as a function of the points, with these rows laid out once."""
        squares_from = self.squares_to(rows)
        return lambda points: np.sqrt(squares_from(points), dtype=np.float64)

    def squares_to(self, rows: Floats) -> Callable[[Floats], Singles]:
        """The same for the squared distances."""
        tiles, weights = tile(rows), self.plain_weights
        texts = {p: _distinct_vectors(vectors, rows[:, p]) for p, vectors in self.texts.items()}

        def from_points(points: Floats) -> Singles:
            squares = squared_distances(tiles, points, weights)
            for place, (vectors, inverse) in texts.items():
                own, places = _distinct_vectors(self.texts[place], points[:, place])
                squares += self.weights[place] * _cosine_distances(own, vectors)[places][:, inverse]
            return squares

        return from_points

    def far_apart(self, points: Floats, count: int, to_known: Floats | None = None) -> Floats:
        """Pick points by farthest-first traversal, from their distances to what is known."""
        to_points, unseen = self.to(points), np.full(len(points), np.inf)
        known = unseen if to_known is None else to_known
        return points[farthest_first(lambda i: to_points(points[[i]])[0], known, count)]

    def nearest(self, points: Floats, rows: Floats, k: int) -> tuple[Rows, Floats]:
        """Each point's `k` nearest of `rows`, and their distances, for a small `k`."""
        if not self.texts:
            return few_nearest(tile(rows), points, self.weights, k)
        to_rows, best = self.squares_to(rows), TopK.empty(len(points), k)
        for some in slices(len(points), _PAIRS_AT_ONCE // len(rows)):
            keep_smallest(to_rows(points[some]), best.at(some))
        return best.finished(Norm.EUCLIDEAN)
