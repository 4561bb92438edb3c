"""Cell data: peak memory on 50,000 made-up cells × 20,000 genes, and the PBMC cells by file.

Each command runs in a process of its own, from the file, with a report where it has one.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from made_up_cells import COMMON_KINDS, counts
from suite import Suite

CELLS, GENES, ANSWERS, SEEDS = 50_000, 20_000, 30, 12


def write_files(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    import anndata
    import scipy.io

    matrix, kinds, own = counts(CELLS, GENES)
    print(f"density: {matrix.nnz / CELLS / GENES:.3f}", flush=True)
    cells = anndata.AnnData(matrix, var={"var_names": [f"G{n}" for n in range(GENES)]})
    cells.write_h5ad(folder / "cells.h5ad")
    (folder / "10x").mkdir()
    scipy.io.mmwrite(folder / "10x/matrix.mtx", matrix.T.astype(np.int32))
    (folder / "10x/barcodes.tsv").write_text("\n".join(cells.obs_names))
    (folder / "10x/features.tsv").write_text("\n".join(cells.var_names))
    return kinds, own


def run(folder: Path, line: str, keys: str = "") -> dict:
    """A command's JSON. Its time and peak memory are printed."""
    (folder / "keys").write_text(keys)
    command, began = [sys.executable, "-m", "nearkin", *line.split(), "--json"], time.perf_counter()
    with (folder / "keys").open() as typed:
        job = subprocess.Popen(
            command, cwd=folder, stdin=typed, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        output, peak = job.stdout.read(), os.wait4(job.pid, 0)[2].ru_maxrss * 1024 / 1e9
    print(f"{line}: {peak:.2f} GB, {time.perf_counter() - began:.0f} s", flush=True)
    return json.loads(output)


def f1(members: list[int], truth: np.ndarray) -> float:
    return 2 * truth[members].sum() / (len(members) + truth.sum())


def made_up(folder: Path) -> None:
    # A child's peak counts its parent's, so the parent never holds the matrix.
    with ProcessPoolExecutor(1) as pool:
        kinds, own = pool.submit(write_files, folder).result()
    rare = range(COMMON_KINDS, kinds.max() + 1)
    for kind, file in zip(rare, ("cells.h5ad", "cells.h5ad", "10x"), strict=True):
        seed = int((kinds == kind).argmax())
        found = run(folder, f"find {file} --seed {seed} --report r.html")
        markers = [int(marker["column"][1:]) for marker in found["explanation"]["markers"][:20]]
        true = np.isin(markers, own[kind]).sum()
        print(f"  F1 {f1(found['members'], kinds == kind):.2f}; {true} of 20 markers were planted")
    run(folder, "find cells.h5ad --seed 0 --report r.html")
    run(folder, f"review cells.h5ad --seed {seed}", "y\n" * ANSWERS + "q\n")
    groups = run(folder, "discover cells.h5ad --report r.html")["groups"]
    best = [max((f1(g["members"], kinds == kind) for g in groups), default=0) for kind in rare]
    print("  F1 of the best group for each rare kind:", *(f"{score:.2f}" for score in best))


def pbmc(data: Path) -> None:
    import nearkin

    parquet = nearkin.read_table(data / "pbmc68k_reduced.parquet").frame
    kinds, h5ad = parquet["label"].to_numpy(), data.parent / "files/cells/10x_pbmc68k_reduced.h5ad"
    tables = {
        "Parquet": parquet.drop("label"),
        "h5ad": nearkin.read_table(h5ad),
        "h5ad, scaled X": nearkin.read_table(h5ad, sheet="X"),
    }
    for name, table in tables.items():
        index = nearkin.Index(table)
        scores = [
            f1(index.find({int(seed)}).members, kinds == kind)
            for kind in ("CD34+", "CD56+ NK")
            for seed in np.flatnonzero(kinds == kind)[:SEEDS]
        ]
        print(f"PBMC from {name}: F1 {np.mean(scores):.3f}")


if __name__ == "__main__":
    suite = Suite(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        made_up(Path(scratch))
    pbmc(suite.data)
