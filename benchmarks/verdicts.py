"""How often `find` says "clearly apart", on the tasks of rare.py.

`rare` is the share of five seeds of the rare class. `ordinary` is the share of 25 seeds from the
classes that hold over 3% of the rows each.
"""

import numpy as np
from rare import thinned
from suite import Scoreboard, Suite

import nearkin


def share_apart(index: nearkin.Index, among: np.ndarray, count: int) -> float:
    seeds = np.random.default_rng(0).choice(np.flatnonzero(among), count).tolist()
    return float(np.mean([index.find([seed]).is_clearly_apart for seed in seeds]))


def main() -> None:
    suite, board = Suite(__doc__), Scoreboard()
    for case in suite.cases("rare"):
        for features, labels, names in thinned(suite, case):
            classes, sizes = np.unique(labels, return_counts=True)
            common = np.setdiff1d(classes[sizes > 0.03 * len(labels)], names)
            index = nearkin.Index(features)
            ordinary = share_apart(index, np.isin(labels, common), 25)
            for name in names:
                scores = {"ordinary": ordinary, "rare": share_apart(index, labels == name, 5)}
                board.add(f"{case['table']} {name}", scores)
    board.close()


if __name__ == "__main__":
    main()
