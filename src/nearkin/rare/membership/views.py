"""Several views of the rows around a seed: coordinates whose Euclidean distances suit some tables.

No one metric suits every class, and where the views agree a row is likelier to be a member. All
start from a row's offsets from the seed, in which a category is 0 if it is the seed's and else 1.
"""

import numpy as np

from nearkin.arrays import Floats, Rows, unit_rows
from nearkin.neighbors.metric import CODE_SPACING
from nearkin.rare.lookup.weighted_metric import text_squares
from nearkin.rare.pagerank.subgraph import Subgraph
from nearkin.sampling import rows_within

_COVARIANCE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 50_000, 200, 512
_TABLE_SHRINKAGE, _NEIGHBOUR_SHRINKAGE = 0.1, 0.2


class Offsets:
    """Rows × columns, all from the first seed.

    Attributes
    ----------
    nodes, background
        The signed differences of the subgraph's nodes, and of the table's background rows.
    ranks
        The same for the nodes, after each column is replaced by its quantiles.
    masses
        The share of the background from the seed's value to the node's, both included.
    """

    def __init__(self, subgraph: Subgraph) -> None:
        self.nodes = _offsets(subgraph.points, subgraph)
        self.background = background = _offsets(subgraph.profile.background, subgraph)
        pairs = list(zip(np.sort(background.T), self.nodes.T, strict=True))
        below = np.transpose([column.searchsorted(cells) for column, cells in pairs])
        upto = np.transpose([column.searchsorted(cells, "right") for column, cells in pairs])
        self.ranks = (below + upto - below[0] - upto[0]) / (2 * len(background))
        between = np.maximum(upto, upto[0]) - np.minimum(below, below[0])
        self.masses = (between + 1) / (len(background) + 1)


def views_of(candidates: Rows, offsets: Offsets, subgraph: Subgraph) -> dict[str, Floats]:
    """Return the coordinates of the `candidates`, which are nodes, in each view.

    - "rank" and "mass" follow the order of each column alone (mass-based dissimilarity).
    - "root" is near the Manhattan distance from the seed, so one far column counts for less.
    - "sharp" squares each column's share of the search's own metric.
    - "whitened" is the Mahalanobis distance.
    - "local" whitens by the differences between nearest neighbours, which are mostly of one class
      (relevant component analysis).
    - A view that ends in "cosine" takes only the direction from the table's mean.
    """
    own, weights, profile = offsets.nodes[candidates], subgraph.metric.weights, subgraph.profile
    size = rows_within(_COVARIANCE_CELLS, len(weights), _FEWEST_SAMPLED, _MOST_SAMPLED)
    units, centre = profile.mean_squares**0.25, offsets.background.mean(axis=0)
    step = -(-len(offsets.nodes) // size)
    some = offsets.nodes[::step] / units
    nearest = offsets.nodes[subgraph.graph.ends[::step, 0]] / units
    centred, spread = (own - centre) / units, (offsets.background[:size] - centre) / units
    whitened = _whitened(centred, spread, _TABLE_SHRINKAGE)
    local = _whitened(centred, some - nearest, _NEIGHBOUR_SHRINKAGE)
    local_root = _whitened(_root(own / units), _root(some) - _root(nearest), _NEIGHBOUR_SHRINKAGE)
    surprisals = np.log(offsets.masses[candidates] / offsets.masses[0])
    return {
        "rank": offsets.ranks[candidates],
        "mass": _root(np.sign(own) * surprisals),
        "root": _root(own) * profile.seed_weights(subgraph.points[:1]) ** 0.25,
        "sharp": own * weights * np.sqrt(profile.mean_squares),
        "whitened": whitened,
        "whitened_cosine": unit_rows(whitened),
        "local": local,
        "local_cosine": unit_rows(local),
        "local_root": local_root,
    }


def _offsets(rows: Floats, subgraph: Subgraph) -> Floats:
    seed = subgraph.points[0]
    offsets: Floats = rows - seed
    offsets[np.abs(offsets) >= CODE_SPACING] = 1
    for place, vectors in subgraph.profile.texts.items():
        offsets[:, place] = np.sqrt(text_squares(vectors, seed[[place]], rows[:, place])[0])
    return offsets


def _whitened(rows: Floats, differences: Floats, shrinkage: float) -> Floats:
    """Apply ZCA whitening for the covariance of `differences`, with a ridge added."""
    _, deviations, axes = np.linalg.svd(differences / len(differences) ** 0.5, full_matrices=False)
    ridge = shrinkage * (deviations**2).sum() / differences.shape[1] + 1e-9
    gains = (deviations**2 + ridge) ** -0.5 - ridge**-0.5
    whitened: Floats = rows * ridge**-0.5 + (rows @ axes.T * gains) @ axes
    return whitened


def _root(values: Floats) -> Floats:
    roots: Floats = np.copysign(np.sqrt(np.abs(values)), values)
    return roots
