"""Score `discover(new, against=old)` on saying what has changed, with default settings.

A table's other rows are split at random into an old and a new half, and a class joins the new one:
`rare` as a rare class, `flood` as up to a quarter of its rows, and `surge` at ten times its old
rate. Each score is the F1 of the rows in the groups that stand clearly apart. `alarm` is how often
any group does so when nothing has changed.
"""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl
from corpus import Corpus, Task
from rare import f1
from scipy.stats import false_discovery_control
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from suite import Scoreboard, unit_matrix

import nearkin

MOST_ROWS = 4000
Flagger = Callable[[pl.DataFrame, pl.DataFrame], np.ndarray]


def scenes(task: Task, kept: int) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each scene's name, old rows and new rows."""
    own = np.flatnonzero(task.truth)
    others = np.flatnonzero(~task.truth)[:MOST_ROWS]
    old, new = others[::2], others[1::2]
    yield "alarm", old, new
    yield "rare", old, np.append(new, own[: min(kept, max(10, len(new) // 20))])
    if len(own) >= len(new) // 7:
        many = own[: len(new) // 3]
        yield "flood", old, np.append(new, many)
        yield "surge", np.append(old, many[::11]), np.append(new, np.setdiff1d(many, many[::11]))


def by_nearkin(old: pl.DataFrame, new: pl.DataFrame) -> np.ndarray:
    groups = nearkin.discover(new, against=old).groups
    return np.concatenate([[], *(g.members for g in groups if g.is_clearly_apart)]).astype(int)


def by_detector(detector: object) -> Flagger:
    """Conformal p-values from a third of the old rows, cut at a false discovery rate of 10%."""

    def flag(old: pl.DataFrame, new: pl.DataFrame) -> np.ndarray:
        x = unit_matrix(pl.concat([old, new]))
        third, fitted = len(old) // 3, len(old)
        scores = detector.fit(x[third:fitted]).score_samples(x)
        below = np.searchsorted(np.sort(scores[:third]), scores[fitted:], side="right")
        return np.flatnonzero(false_discovery_control((below + 1) / (third + 1)) <= 0.1)

    return flag


def main(flaggers: dict[str, Flagger]) -> None:
    corpus = Corpus(__doc__, peers="also run the peers")
    if corpus.args.peers:
        flaggers[":lof"] = by_detector(LocalOutlierFactor(novelty=True))
        flaggers[":iforest"] = by_detector(IsolationForest(random_state=0))
    board = Scoreboard()
    for task, kept in corpus.whole_tasks(per_table=2):
        scores = {}
        for scene, old, new in scenes(task, kept):
            old, new = map(np.random.default_rng(0).permutation, (old, new))
            for who, flag in flaggers.items():
                rows = flag(task.features[old], task.features[new])
                truth = task.truth[new]
                scores[scene + who] = float(len(rows) > 0) if scene == "alarm" else f1(rows, truth)
        board.add(task.name, scores, task.family)
    board.close()


if __name__ == "__main__":
    main({"": by_nearkin})
