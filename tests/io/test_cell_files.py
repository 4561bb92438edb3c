"""FCS, h5ad and 10x files, and `AnnData` objects."""

import gzip
import io
import sys

import anndata
import flowio
import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse

import nearkin as nk
from nearkin import InputError

RNG = np.random.default_rng(0)
TRUE = RNG.uniform(0, 1000, (300, 4)).astype(np.float32)
SPILLOVER = np.array([[1, 0.25], [0.05, 1]])
DECLARED = "2,PE-A,FITC-A,1,0.25,0.05,1"


def fcs(markers=("", "CD3", "CD4", "Time (s)"), **keywords):
    events = TRUE.copy()
    events[:, [2, 1]] = TRUE[:, [2, 1]] @ SPILLOVER
    channels = ["FSC-A", "FITC-A", "PE-A", "Time"]
    flowio.create_fcs(file := io.BytesIO(), events.ravel().tolist(), channels, markers, keywords)
    return file.getvalue()


@pytest.mark.parametrize("keyword", ["spillover", "spill"])
def test_fcs_is_compensated_and_says_so(read, keyword):
    table = read(fcs(**{keyword: DECLARED}))
    assert table.frame.columns == ["FSC-A", "CD3", "CD4", "Time"]
    assert table.frame.to_numpy() == pytest.approx(TRUE, abs=1e-3)
    assert "compensation to 2 channels" in nk.find(table, [0]).notices[0]
    assert nk.describe(table).roles["Time"] == "clock"
    assert "Time" not in nk.positive_region(table, TRUE[:, 3] > 500).data.names


def test_fcs_that_is_not_compensated(read):
    stored = read(fcs()).frame
    assert read(fcs(spillover=DECLARED), as_stored=True).frame.equals(stored)
    exported = read(fcs(spillover=DECLARED.replace("PE-A", "APC-A")))
    assert exported.frame.equals(stored)
    assert "Did not apply" in exported.changes[0]
    singular = read(fcs(spillover="2,PE-A,FITC-A,1,1,1,1"))
    assert singular.frame.equals(stored)
    assert "cannot be inverted" in singular.changes[0]
    with pytest.raises(InputError, match="Cannot read"):
        read(fcs()[:-100])


def test_channels_that_share_a_marker(read):
    assert read(fcs(["", "CD3", "CD3", ""])).frame.columns[1:3] == ["CD3 (FITC-A)", "CD3 (PE-A)"]


COUNTS = RNG.poisson(2, (30, 8))
LOGGED = np.log1p(COUNTS / COUNTS.sum(axis=1, keepdims=True) * 10_000)
GENES = ["PID", "CD3E", "CD3E", *(f"G{n}" for n in range(5))]
NAMES = ["PID", "CD3E", "CD3E_2", *GENES[3:]]
BARCODES = [f"AC{n}-1" for n in range(30)]


def write_10x(folder, prefix="", features="features", packed=True):
    scipy.io.mmwrite(matrix := io.BytesIO(), scipy.sparse.coo_array(np.c_[COUNTS, [99] * 30].T))
    lines = [f"E{n}\t{gene}\tGene Expression" for n, gene in enumerate(GENES)]
    files = {
        "matrix.mtx": matrix.getvalue(),
        "barcodes.tsv": "\n".join(BARCODES).encode(),
        f"{features}.tsv": "\n".join([*lines, "E\tCD19\tAntibody Capture\n"]).encode(),
    }
    for name, content in files.items():
        path = folder / f"{prefix}{name}{'.gz' * packed}"
        path.write_bytes(gzip.compress(content) if packed else content)


def check_10x(table):
    assert table.frame.columns == [*NAMES, "barcode"]
    assert table.frame[:, :8].to_numpy() == pytest.approx(LOGGED, rel=1e-5)
    assert table.frame["barcode"].to_list() == BARCODES
    assert nk.describe(table).roles == dict.fromkeys(NAMES, "number") | {"barcode": "key"}


@pytest.mark.parametrize("form", [{}, {"prefix": "GSM1_"}, {"features": "genes", "packed": False}])
def test_a_10x_folder_or_its_matrix(tmp_path, form):
    write_10x(tmp_path, **form)
    for path in tmp_path, *tmp_path.glob("*.mtx*"):
        check_10x(table := nk.read_table(path))
        assert "'Antibody Capture'" in table.changes[0]
    assert (nk.read_table(tmp_path, as_stored=True).frame[:, :8].to_numpy() == COUNTS).all()


def test_a_matrix_without_its_lists(tmp_path):
    write_10x(tmp_path, packed=False)
    (tmp_path / "barcodes.tsv").write_text("AC-1\n")
    with pytest.raises(InputError, match="1 barcodes"):
        nk.read_table(tmp_path)
    (tmp_path / "barcodes.tsv").unlink()
    with pytest.raises(InputError, match="which side is the cells"):
        nk.read_table(tmp_path)


def write_h5(path, version=3, shift=0):
    matrix = scipy.sparse.csc_array(COUNTS.T)
    arrays = {"data": matrix.data, "indices": matrix.indices + shift, "indptr": matrix.indptr}
    texts = {"features/name": GENES, "features/feature_type": ["Gene Expression"] * 8}
    texts = {"barcodes": BARCODES} | (texts if version == 3 else {"gene_names": GENES})
    with h5py.File(path, "w") as file:
        for name, array in (arrays | {k: np.array(v, "S") for k, v in texts.items()}).items():
            file[f"{'matrix' if version == 3 else 'hg19'}/{name}"] = array
    return path


@pytest.mark.parametrize("version", [2, 3])
def test_10x_h5(tmp_path, read, version):
    check_10x(nk.read_table(path := write_h5(tmp_path / "t.h5", version)))
    check_10x(read(gzip.compress(path.read_bytes())))


def test_hdf5_that_is_damaged_or_holds_no_cells(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        nk.read_table(write_h5(tmp_path / "t.h5", shift=10**6))
    h5py.File(tmp_path / "t.h5", "w").close()
    with pytest.raises(InputError, match="neither h5ad nor a 10x"):
        nk.read_table(tmp_path / "t.h5")


def annotated(X=COUNTS, **more):
    obs = {
        "kind": pd.Categorical(["B", "T", None] * 10),
        "donor": [f"d{n % 6}" for n in range(30)],
        "depth": pd.array([None, *range(29)], "Int64"),
    }
    return anndata.AnnData(X, pd.DataFrame(obs, BARCODES), pd.DataFrame(index=NAMES), **more)


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_matrix, scipy.sparse.csc_matrix])
def test_anndata_in_every_form(tmp_path, form):
    cells, path = annotated(form(COUNTS.astype(np.float32))), tmp_path / "t.h5ad"
    cells.write_h5ad(path)
    for source in cells, path, anndata.read_h5ad(path, backed="r"):
        frame = nk.read_table(source).frame
        assert frame.columns == [*NAMES, "barcode", "kind", "donor", "depth"]
        assert frame[:, :8].to_numpy() == pytest.approx(LOGGED, rel=1e-5)
        assert frame.row(2)[8:] == ("AC2-1", None, "d2", 1)
    assert nk.read_table(cells[10:]).frame[:, :8].to_numpy() == pytest.approx(LOGGED[10:], rel=1e-5)
    assert (scipy.sparse.csr_array(cells.X).toarray() == COUNTS).all()


def test_obs_columns_are_used_only_when_named():
    cells = annotated()
    assert nk.find(cells, [0]).data.names == NAMES
    roles = nk.describe(cells, "kind", id="barcode", group="donor", keep="depth").roles
    assert [*roles.values()][8:] == ["key", "label", "group", "number"]
    assert nk.find(cells, "AC7-1", id="barcode").seeds.tolist() == [7]
    assert nk.find(cells, cells[7]).members[0] == 7


def test_which_matrix_is_read():
    scaled = LOGGED - LOGGED.mean(axis=0)
    cells = annotated(scaled, raw=annotated(LOGGED), layers={"counts": COUNTS})
    cells.obsm["X_pca"] = COUNTS[:, :2]
    wanted = {None: LOGGED, "X": scaled, "counts": LOGGED, "X_pca": COUNTS[:, :2]}
    for sheet, values in wanted.items():
        frame = nk.read_table(cells, sheet=sheet).frame
        assert frame[:, :-4].to_numpy() == pytest.approx(values, rel=1e-5)
    assert ".raw" in nk.read_table(cells).changes[0]
    assert not nk.read_table(annotated(LOGGED)).changes
    with pytest.raises(InputError, match=r"'X', '\.raw', 'counts', 'X_pca'"):
        nk.read_table(cells, sheet="umap")


@pytest.mark.parametrize("name", ["t.h5", "matrix.mtx.gz"])
def test_without_the_extra(tmp_path, monkeypatch, name):
    write_10x(tmp_path)
    write_h5(tmp_path / "t.h5")
    for module in "anndata", "h5py":
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=r"cells extra.*\.\[cells\]"):
        nk.read_table(tmp_path / name)


def test_the_public_cells(shared):
    folder = shared / "files/cells"
    for name, events in {"data1": 13_367, "test_comp_example": 10_703}.items():
        assert nk.read_table(folder / f"{name}.fcs").frame.height == events
    packed = nk.read_table(folder / "10x_v3_chr21.h5").frame
    assert packed.height == 1107
    assert packed.equals(nk.read_table(folder / "10x_v3_chr21").frame)
    table = nk.read_table(folder / "10x_pbmc68k_reduced.h5ad")
    markers = nk.explain(table, table.frame["bulk_labels"] == "CD56+ NK").markers
    assert {"NKG7", "GNLY"} <= {marker.column for marker in markers[:10]}


def test_a_layer_named_raw_comes_before_the_raw_attribute():
    cells = anndata.AnnData(LOGGED.copy(), layers={"raw": COUNTS})
    cells.raw = anndata.AnnData(2 * LOGGED)
    for sheet, values in ("raw", COUNTS), (".raw", 2 * LOGGED), ("X", LOGGED):
        frame = nk.read_table(cells, sheet=sheet, as_stored=True).frame
        assert frame[:, :8].to_numpy() == pytest.approx(values)


@pytest.mark.parametrize(
    ("matrix", "lists"),
    [
        ("cells_x_genes.mtx", "cells_x_genes.{}.txt"),
        ("GSM1.day.2.matrix.mtx", "GSM1.day.2.{}.tsv"),
        ("a+b-matrix.mtx", "a+b-{}.tsv"),
        ("counts.mtx", "{}.txt"),
    ],
)
def test_lists_beside_a_matrix(tmp_path, matrix, lists):
    scipy.io.mmwrite(tmp_path / matrix, scipy.sparse.coo_array(COUNTS[:3, :2]))
    (tmp_path / "another.genes.txt").write_text("X\nY\n")
    (tmp_path / lists.format("genes")).write_text("G1\nG2\n")
    (tmp_path / lists.format("barcodes")).write_text("AAC\nAAG\nAAT\n")
    frame = nk.read_table(tmp_path / matrix, as_stored=True).frame
    assert frame.columns == ["G1", "G2", "barcode"]
    assert frame[:, :2].to_numpy().tolist() == COUNTS[:3, :2].tolist()


def test_new_cells_need_no_annotations():
    is_rare = np.arange(200) < 20
    counts = RNG.poisson(np.where(is_rare[:, None], [30, 1, 1, 1], [1, 1, 1, 30]))
    known, new = anndata.AnnData(counts), anndata.AnnData(counts[18:22])
    known.obs["kind"], new.obs["batch"] = np.where(is_rare, "rare", "usual"), 2
    model = nk.NeighborhoodClassifier().fit(known, known.obs["kind"])
    assert model.predict(new).tolist() == ["rare", "rare", "usual", "usual"]
    assert len(nk.ReductSelector().fit(known, is_rare).transform(new)) == 4
    with pytest.raises(ValueError, match="lack the column"):
        model.predict(new[:, :3])
