"""Principal components of the variable genes, on which a search compares cells.

One gene's count is mostly noise, and so is a distance on many genes. The components are not.
"""

from collections.abc import Container, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from nearkin.arrays import Floats, unit_rows
from nearkin.errors import InputError
from nearkin.io.names import listed
from nearkin.sampling import sample_rows
from nearkin.schema.columns import Column, Name
from nearkin.schema.encoders import encode_columns
from nearkin.schema.features import Features, side_by_side
from nearkin.schema.raw_table import RawTable

_FEWEST_GENES, _FEWEST_CELLS = 200, 100  # A smaller matrix is compared as it is.
_MOST_GENES, _MOST_CELLS = 2_000, 100_000
_FEWEST_COMPONENTS, _MOST_COMPONENTS = 10, 50
_LARGEST_Z_SCORE = 10


class Components(NamedTuple):
    """A fitted principal component analysis of genes, each scaled to unit variance.

    Attributes
    ----------
    genes : tuple of str
    ceilings, deviations, centre : tuple of float
        For each gene, a value x is scaled to min(x, ceiling) / deviation − centre.
    loadings : tuple of tuple of float
        Components × genes.

    Examples
    --------
    >>> import anndata, nearkin
    >>> import numpy as np
    >>> cells = anndata.AnnData(np.random.default_rng(0).poisson(1, (150, 300)))
    >>> nearkin.describe(cells).schema.components.transform(cells[:2]).shape
    (2, 10)
    """

    genes: tuple[str, ...]
    ceilings: tuple[float, ...]
    deviations: tuple[float, ...]
    centre: tuple[float, ...]
    loadings: tuple[tuple[float, ...], ...]

    @classmethod
    def of(cls, cells: RawTable, left_out: Container[Name]) -> Self | None:
        """Fit to a table of cells. Other tables, and small ones, have no components.

        Those are kept whose variance is above what noise alone would give, which is the upper edge
        of the Marchenko-Pastur distribution.
        """
        if not (cells.table and cells.table.genes) or cells.height < _FEWEST_CELLS:
            return None
        names = cells.table.genes.most_variable(_MOST_GENES, left_out)
        if len(names) < _FEWEST_GENES:
            return None
        from sklearn.decomposition import PCA

        matrix = _matrix_of(cells, names)[sample_rows(cells.height, _MOST_CELLS)]
        means = matrix.mean(axis=0)
        deviations = np.sqrt((matrix.power(2).mean(axis=0) - means**2).clip(1e-12))
        ceilings = means + _LARGEST_Z_SCORE * deviations
        scaled = _scaled(matrix, ceilings, deviations)
        fitted = PCA(_MOST_COMPONENTS, svd_solver="arpack", tol=1e-4, random_state=0).fit(scaled)
        noise = (1 + np.sqrt(len(names) / matrix.shape[0])) ** 2
        count = max(_FEWEST_COMPONENTS, np.count_nonzero(fitted.explained_variance_ > noise))
        by_gene = _stored(ceilings), _stored(deviations), _stored(fitted.mean_)
        return cls(tuple(names), *by_gene, tuple(map(_stored, fitted.components_[:count])))

    @classmethod
    def from_dict(cls, record: Any) -> Self | None:
        """Read back what `_asdict` gave, or None."""
        if record is None:
            return None
        by_gene = (record[name] for name in ("ceilings", "deviations", "centre"))
        numbers = np.array([*by_gene, *record["loadings"]], np.float64)
        is_usable = np.isfinite(numbers).all() and (numbers[1] > 0).all() and len(numbers) > 3
        if not is_usable or numbers.shape[1:] != (len(record["genes"]),):
            raise ValueError("its components cannot be used")
        ceilings, deviations, centre, *loadings = map(tuple, numbers.tolist())
        return cls(tuple(map(str, record["genes"])), ceilings, deviations, centre, tuple(loadings))

    @property
    def columns(self) -> tuple[Column, ...]:
        """A column for each component."""
        return tuple(Column(f"component {n + 1}") for n in range(len(self.loadings)))

    @property
    def notice(self) -> str:
        """What was done, in words."""
        return (
            f"A search compares the cells on {len(self.loadings)} principal components of "
            f"{len(self.genes):,} variable genes. Rules and markers name genes."
        )

    def transform(self, X: Any) -> Floats:
        """Return cells × components, each cell of length 1, so that depth counts for little.

        A cell's values depend on no other cell. If `X` lacks some of the genes, the components are
        the least-squares fit to the others.

        Parameters
        ----------
        X : table
            Cells, read as the fitted ones were.

        Returns
        -------
        ndarray of float
        """
        cells = RawTable.of(X)
        known = cells.table.genes.positions if cells.table and cells.table.genes else {*cells.names}
        places = [place for place, name in enumerate(self.genes) if name in known]
        if len(places) < len(self.loadings):
            raise InputError(f"The new cells lack genes such as {listed(self.genes, 3)}.")
        matrix = _matrix_of(cells, [self.genes[place] for place in places])
        *scaling, centre = np.array([self.ceilings, self.deviations, self.centre])[:, places]
        projection = np.linalg.pinv(np.array(self.loadings)[:, places])
        scores = _scaled(matrix, *scaling) @ projection - centre @ projection
        # Rounded, they are the same on any machine, which a saved review checks.
        return unit_rows(scores).round(5)


def with_components(features: Features, components: Components | None, cells: RawTable) -> Features:
    """Return `features`, and after them any components of the same `cells`."""
    if not components:
        return features
    values = np.hstack([features.values, components.transform(cells)])
    return Features(values, features.columns + components.columns)


def _matrix_of(cells: RawTable, names: Sequence[str]) -> Any:
    """Return these genes as a sparse matrix, in which a missing value counts as not detected."""
    from scipy.sparse import csr_array

    if cells.table and cells.table.genes:
        matrix = cells.table.genes.matrix_of(names).astype(np.float64)
    else:
        encoded = encode_columns(cells, names, list(map(Column, names)))
        matrix = csr_array(side_by_side([vector for _, vector in encoded], cells.height))
    np.nan_to_num(matrix.data, copy=False, posinf=0, neginf=0)
    return matrix


def _scaled(matrix: Any, ceilings: Floats, deviations: Floats) -> Any:
    """Scale in place and without centring, so that the matrix stays sparse."""
    matrix.data = np.minimum(matrix.data, ceilings[matrix.indices]) / deviations[matrix.indices]
    return matrix


def _stored(values: Floats) -> tuple[float, ...]:
    """Round to as many digits as a file needs."""
    return tuple(float(f"{value:.5g}") for value in values.tolist())
