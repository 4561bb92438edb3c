"""Single-cell files: `.h5ad`, and 10x Genomics' `.h5` and Matrix Market folders.

Each becomes an `AnnData` object. SciPy and anndata are slow to import, so that waits for a call.
"""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import polars as pl

from nearkin.errors import InputError, needs_extra
from nearkin.io.decoding import as_utf8, file_bytes
from nearkin.io.limits import check_sparse, check_unpacked
from nearkin.io.names import listed, quoted
from nearkin.io.options import ReadOptions
from nearkin.io.table import Table

_MATRIX = re.compile(r"(.*?)(matrix)?\.mtx(\.gz|\.bz2|\.xz)?", re.IGNORECASE)


def read_hdf5(source: Path | bytes, options: ReadOptions) -> Table:
    """Read an `.h5ad` file, or Cell Ranger's `.h5` of version 2 or 3."""
    needs_extra("cells", "An HDF5 file of cells", "anndata", "h5py")
    import anndata
    import h5py

    from nearkin.io.single_cell.ann_data import annotated_table

    size = source.stat().st_size if isinstance(source, Path) else len(source)
    opened: Any = source if isinstance(source, Path) else io.BytesIO(source)
    with h5py.File(opened, "r") as file:
        _check_contents(file, size)
        if not ("obs" in file and "var" in file):
            return _read_10x_hdf5(file, options)
    with warnings.catch_warnings(action="ignore"):  # of old layouts, and of repeated names
        cells = anndata.read_h5ad(opened)
    return annotated_table(cells, options, "h5ad")


def matrices_in(folder: Path) -> list[str]:
    """Return the names of the Matrix Market files in `folder`."""
    return sorted(path.name for path in folder.iterdir() if _MATRIX.fullmatch(path.name))


def read_matrix_market(data: bytes, options: ReadOptions, path: Path) -> Table:
    """Read `data` with the lists of barcodes and genes that lie beside `path`."""
    needs_extra("cells", "A 10x matrix", "anndata")
    from scipy.io import mminfo, mmread
    from scipy.sparse import csr_array

    barcodes, features = _list_beside(path, "barcodes"), _list_beside(path, "features", "genes")
    height, width, entries, *_ = mminfo(io.BytesIO(data))
    if {(height, width), (width, height)}.isdisjoint([(features.height, barcodes.height)]):
        raise InputError(
            f"Its matrix is {height:,} × {width:,}, but beside it are {features.height:,} genes "
            f"and {barcodes.height:,} barcodes. Use the lists that came with it."
        )
    check_sparse(barcodes.height, features.height, entries)
    if entries > len(data):
        raise InputError(f"It is too short for its {entries:,} entries.")
    matrix = mmread(io.BytesIO(data), spmatrix=False)
    matrix = csr_array(matrix.T if height == features.height else matrix)
    columns = features[:, 1:3] if features.width > 1 else features  # Ids come before names.
    return _10x_table(matrix, barcodes[:, 0].to_list(), [c.to_list() for c in columns], options)


def _list_beside(matrix: Path, *names: str) -> pl.DataFrame:
    """Read the list of barcodes or genes that belongs to `matrix`, under one of `names`.

    GEO puts a sample's name before each of the three files, and kallisto the matrix's name.
    """
    prefix = match[1].rstrip("._-") if (match := _MATRIX.fullmatch(matrix.name)) else ""
    ending = rf"({'|'.join(names)})\.(tsv|txt)(\.gz|\.bz2|\.xz)?"
    beside = sorted(matrix.parent.iterdir(), key=lambda path: (names[0] not in path.name, path))
    for start in f"{re.escape(prefix)}[._-]?", "":
        for path in beside:
            if re.fullmatch(start + ending, path.name, re.IGNORECASE):
                text = as_utf8(file_bytes(path), None).rstrip()
                how: dict[str, Any] = {"separator": "\t", "quote_char": None}
                return pl.read_csv(text, has_header=False, infer_schema=False, **how).fill_null("")
    raise InputError(
        f"A Matrix Market file does not say which side is the cells, and there is no "
        f"{names[0]}.tsv beside it. Put it with its barcodes.tsv and features.tsv."
    )


def _read_10x_hdf5(file: Any, options: ReadOptions) -> Table:
    """Version 3 has the one group `matrix`, and version 2 a group for each genome."""
    from scipy.sparse import csr_array

    groups = [name for name, group in file.items() if hasattr(group, "keys") and "indptr" in group]
    if not groups:
        raise InputError("It is HDF5, but neither h5ad nor a 10x matrix. Save it as one of those.")
    if (name := options.sheet or groups[0]) not in groups or (groups[1:] and not options.sheet):
        raise InputError(f"It has the matrices {listed(groups)}. Name one with --sheet.")
    group = file[name]
    keys = ["features/name", "features/feature_type"] if "features" in group else ["gene_names"]
    barcodes, *features = (list(group[key].asstr("utf-8")[:]) for key in ["barcodes", *keys])
    shape = len(barcodes), len(features[0])
    check_sparse(*shape, len(group["data"]))
    arrays = tuple(group[key][:] for key in ("data", "indices", "indptr"))
    return _10x_table(csr_array(arrays, shape), barcodes, features, options)


def _10x_table(
    matrix: Any, barcodes: list[str], features: list[list[str]], options: ReadOptions
) -> Table:
    """The `features` are a list of names and, from version 3, a list of their types."""
    from anndata import AnnData

    from nearkin.io.single_cell.ann_data import annotated_table

    var = dict(zip(("var_names", "feature_types"), features, strict=False))
    with warnings.catch_warnings(action="ignore"):  # of repeated names
        cells = AnnData(matrix, {"obs_names": barcodes}, var)
    return annotated_table(cells, ReadOptions(as_stored=options.as_stored), "10x, cells as rows")


def _check_contents(file: Any, size: int) -> None:
    """Refuse arrays that unpack past the limit, or that would be read from other files."""
    sizes: list[int] = []

    def visit(name: str, item: Any) -> None:
        if hasattr(item, "nbytes"):
            if item.external or item.is_virtual:
                raise InputError(f"Its array {quoted(name)} is kept in another file.")
            sizes.append(item.nbytes if item.shape is not None else 0)

    file.visititems(visit)
    check_unpacked(sum(sizes), size)
