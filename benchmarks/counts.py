"""Score `find` and `discover` on real gene counts, for each type with at most 7.5% of the cells.

The files are `cells/NAME.h5ad` in the tables' folder, with the types in `obs["type"]`. `find` is
the F1 from one cell, and `discover` that of the group that fits the type best. The peer is Scanpy's
usual path to Leiden clusters: the seed's cluster, and the cluster that fits best.
"""

import anndata
import numpy as np
from rare import f1
from suite import Scoreboard, Suite

import nearkin

LARGEST_SHARE, SEEDS = 0.075, 4


def leiden_clusters(cells: anndata.AnnData) -> np.ndarray:
    import scanpy

    scanpy.pp.filter_genes(cells, min_cells=3)
    scanpy.pp.normalize_total(cells, target_sum=1e4)
    scanpy.pp.log1p(cells)
    scanpy.pp.highly_variable_genes(cells, n_top_genes=2000, subset=True)
    scanpy.pp.scale(cells, max_value=10)
    scanpy.tl.pca(cells, n_comps=30)
    scanpy.pp.neighbors(cells, transformer="sklearn")
    scanpy.tl.leiden(cells, flavor="igraph", n_iterations=2)
    return cells.obs["leiden"].to_numpy()


def main() -> None:
    suite, board = Suite(__doc__, peers="also run Scanpy"), Scoreboard()
    for path in sorted(suite.data.glob("cells/*.h5ad")):
        cells = anndata.read_h5ad(path)
        types = cells.obs.pop("type").to_numpy()
        index = nearkin.Index(cells)
        groups = nearkin.discover(index).groups
        clusters = leiden_clusters(cells.copy()) if suite.args.peers else None
        names, sizes = np.unique(types, return_counts=True)
        for name in names[sizes <= LARGEST_SHARE * len(types)]:
            truth = types == name
            seeds = np.random.default_rng(0).choice(np.flatnonzero(truth), SEEDS, replace=False)
            scores = {
                "find": np.mean([f1(index.find({int(seed)}).members, truth) for seed in seeds]),
                "discover": max((f1(group.members, truth) for group in groups), default=0),
            }
            if clusters is not None:
                fits = {c: f1(np.flatnonzero(clusters == c), truth) for c in np.unique(clusters)}
                scores["find:leiden"] = np.mean([fits[clusters[seed]] for seed in seeds])
                scores["discover:leiden"] = max(fits.values())
            board.add(f"{path.stem} {name}", scores)
    board.close()


if __name__ == "__main__":
    main()
