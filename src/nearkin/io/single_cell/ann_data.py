"""An `AnnData` object as a table: a row for each cell, with its annotations and its genes."""

from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array, issparse

from nearkin.errors import InputError
from nearkin.io.limits import check_shape
from nearkin.io.names import distinct_names, listed, quoted
from nearkin.io.options import ReadOptions
from nearkin.io.single_cell import genes
from nearkin.io.table import Table

_EXPRESSION = "Gene Expression"
_RAW = ".raw"  # The dot may be left out, unless a layer is named "raw".


def annotated_table(cells: Any, options: ReadOptions, source: str = "AnnData") -> Table:
    """Return `cells` as a table, without changing it. The `obs` columns are not features."""
    if not cells.n_obs:
        raise InputError("It has no rows.")
    sheet, matrix, gene_names, changes = _chosen_matrix(cells, options.sheet)
    is_embedding = sheet in cells.obsm
    if not (options.as_stored or is_embedding) and genes.are_counts(matrix):
        matrix = genes.log_normalise(matrix)
        changes.append(
            f"Normalised the raw counts to log(1 + counts per {genes.COUNTS_PER_CELL:,}); "
            "--as-stored or read_table(..., as_stored=True) leaves them as they are."
        )
    index = cells.obs_names.name
    index = "barcode" if index in (None, "index", "_index", *cells.obs.columns) else index
    names = distinct_names([*gene_names, *map(str, cells.obs.columns), str(index)])
    gene_names, obs_names = names[: len(gene_names)], names[len(gene_names) :]
    every, used = genes.Genes(matrix, {name: n for n, name in enumerate(gene_names)}), gene_names
    if len(gene_names) > genes.MOST_GENES and not (is_embedding or genes.is_scaled(matrix)):
        used = every.highly_variable()
        changes.append(
            f"Took the {len(used):,} most variable of the {len(gene_names):,} genes as columns; "
            "--keep or keep= adds others. Markers come from all of them."
        )
    check_shape(cells.n_obs, len(used))
    stored = [*(column for _, column in cells.obs.items()), cells.obs_names.to_series()]
    *annotations, barcodes = map(_series, obs_names, stored)
    return Table(
        pl.DataFrame([*every.columns(used), barcodes, *annotations]),
        nominal=tuple(n for n, c in zip(obs_names, stored, strict=True) if c.dtype == "category"),
        ignore=tuple(obs_names[:-1]),
        index=(barcodes.name,),
        measured=frozenset(gene_names),
        genes=None if is_embedding else every,
        notices=(source if sheet == "X" else f"{source}, its {quoted(sheet)}",),
        changes=tuple(changes),
    )


def _chosen_matrix(cells: Any, wanted: str | None) -> tuple[str, csr_array, list[str], list[str]]:
    """Return the matrix's name, its values, its columns' names, and notices of what was chosen."""
    sheets = [name for name, stored in (("X", cells.X), (_RAW, cells.raw)) if stored is not None]
    sheets += [name for name in (*cells.layers, *cells.obsm) if name is not None]
    sheet = _RAW if wanted == "raw" and "raw" not in sheets else wanted or "X"
    if sheet not in sheets:
        others = f" Name one of {listed(sheets, 12)} with --sheet." if sheets else ""
        raise InputError(f"It has no matrix {quoted(wanted or sheet)}.{others}")
    if sheet in cells.obsm:
        matrix = _sparse(cells.obsm[sheet])
        return sheet, matrix, [f"{sheet}_{n + 1}" for n in range(matrix.shape[1])], []
    owner, changes = cells.raw if sheet == _RAW else cells, []
    matrix = _sparse(cells.layers[sheet] if wanted and sheet in cells.layers else owner.X)
    if wanted is None and cells.raw is not None and genes.is_scaled(matrix):
        sheet, owner, matrix = _RAW, cells.raw, _sparse(cells.raw.X)
        changes.append(
            "Took the values of .raw, since X has been scaled; --sheet X or "
            'read_table(..., sheet="X") takes X.'
        )
    names, kinds = np.array(owner.var_names, object), owner.var.get("feature_types")
    if kinds is not None and 0 < (are_genes := np.asarray(kinds == _EXPRESSION)).mean() < 1:
        matrix, names = matrix[:, are_genes], names[are_genes]
        others = listed(sorted(set(map(str, kinds)) - {_EXPRESSION}))
        changes.append(f"Left out the features that are no genes: {others}.")
    return sheet, matrix, list(map(str, names)), changes


def _sparse(stored: Any) -> csr_array:
    """Return a matrix in canonical CSR form, whether it is dense, sparse, a view or on disk."""
    stored = stored.to_memory() if hasattr(stored, "to_memory") else stored
    stored = stored.compute() if hasattr(stored, "compute") else stored
    stored = stored if issparse(stored) else np.asarray(stored)
    if stored.ndim != 2 or stored.dtype.kind not in "biuf":
        raise InputError("Its matrix does not hold one real number for each cell and gene.")
    if issparse(stored) and stored.format in ("csr", "csc"):
        type(stored)(stored, copy=False).check_format()  # SciPy trusts the indices.
    matrix = csr_array(stored.astype(np.float32) if stored.dtype == np.float16 else stored)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix.astype(np.uint8) if matrix.dtype == bool else matrix


def _series(name: str, column: Any) -> pl.Series:
    """Convert a pandas column without PyArrow, which anndata does not install."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(name, column.to_numpy(), nan_to_null=True)
    cells = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.kind in "biuf":
        return pl.Series(name, cells)
    return pl.Series(name, [cell if cell is None else str(cell) for cell in cells], pl.String)
