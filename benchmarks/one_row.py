"""Score `find` and the review on the corpus, from one row of each rare class, at their defaults.

`find` is the F1 of the members, and `ranking` the share of the class in the first N ranked rows, N
being its size. `ten` and `thirty` are the F1 of a review's members after so many answers, and
`found` is the share confirmed after 2N answers. Every family of tables has the same weight.

`calibration_error` is the mean difference, over five bands of score, between the score of a ranked
row and how often such a row is a member. `--plot` draws the expected against the true precision.
Give `--held-out` for figures that are cross-validated by family.
"""

from pathlib import Path

import numpy as np
from corpus import Corpus, Task
from matplotlib.figure import Figure
from rare import f1
from scipy.stats import spearmanr
from suite import Scoreboard, unit_matrix

import nearkin

SEEDS = 4
PLOT = Path(__file__).parents[1] / "docs/precision.png"
CALIBRATED_ROWS = 200
BAND_EDGES = 0.1, 0.3, 0.5, 0.7, 0.9
FEWEST_IN_BAND, ERROR_OF_SPARSE_BAND = 50, 0.25
SCORED_AFTER = {10: "ten", 30: "thirty"}


def review_scores(task: Task, seed: int) -> dict[str, float]:
    truth, size, singly = task.truth, int(task.truth.sum()), max(SCORED_AFTER)
    review, asked, scores = nearkin.Review(task.features, {seed}), [seed], {}
    while len(asked) <= max(singly, 2 * size):
        rows = review.propose(1 if len(asked) <= singly else max(2, size // 8))
        review.answer(rows, truth[rows])
        asked.extend(rows)
        if name := SCORED_AFTER.get(len(asked) - 1):
            scores[name] = f1(review.members, truth)
    return scores | {"found": truth[asked[: 2 * size + 1]].sum() / size}


def nearest_rows_score(task: Task, seeds: list[int]) -> float:
    """The peer: rank the rows by their Euclidean distance to the seed."""
    x, size = unit_matrix(task.features), int(task.truth.sum())
    nearest = [np.argsort(((x - x[seed]) ** 2).sum(axis=1))[:size] for seed in seeds]
    return float(task.truth[np.array(nearest)].mean())


def calibration_error(scores: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> float:
    bands, errors = np.digitize(scores, BAND_EDGES), []
    for band in range(1, len(BAND_EDGES) + 1):
        inside = bands == band
        if inside.sum() < FEWEST_IN_BAND:
            errors.append(ERROR_OF_SPARSE_BAND)
        else:
            errors.append(abs(np.average((scores - hits)[inside], weights=weights[inside])))
    return float(np.mean(errors))


def plot_precision(expected: np.ndarray, true: np.ndarray) -> None:
    """Each search, and the mean of each tenth of them by expected precision."""
    figure = Figure((5, 4.6), layout="constrained")
    axes, tenths = figure.subplots(), np.array_split(np.argsort(expected), 10)
    axes.plot([0, 1], [0, 1], "--", color="grey", linewidth=1, label="as expected")
    axes.plot(expected, true, ".", color="tab:blue", alpha=0.25, markersize=4, label="a search")
    means = [[values[tenth].mean() for tenth in tenths] for values in (expected, true)]
    axes.plot(*means, "o-", color="tab:red", label="mean of a tenth of the searches")
    axes.set(xlabel="expected precision", ylabel="true precision")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=8)
    figure.savefig(PLOT, dpi=130)


def main() -> None:
    flags = {"review": "also score the review (slow)", "peers": "also rank by distance"}
    corpus = Corpus(__doc__, **flags, plot=f"write docs/{PLOT.name}")
    board, ranked, claims = Scoreboard(), [], []
    for task in corpus.tasks():
        truth, size = task.truth, int(task.truth.sum())
        index, runs = nearkin.Index(task.features), []
        rng = np.random.default_rng(0)
        seeds = rng.choice(np.flatnonzero(truth), SEEDS, replace=False).tolist()
        for seed in seeds:
            found = index.find({seed})
            runs.append([f1(found.members, truth), truth[found.ranking[:size]].sum() / size])
            hits = truth[found.members].sum()
            precisions = found.expected_precision, hits / len(found.members)
            claims.append([*precisions, found.expected_recall, hits / size])
            rows = found.ranking[1:CALIBRATED_ROWS]
            weights = np.full(len(rows), size**-0.5)
            ranked.append([found.scores[1:CALIBRATED_ROWS], truth[rows], weights])
        scores = dict(zip(["find", "ranking"], np.mean(runs, axis=0), strict=True))
        if corpus.args.peers:
            scores["ranking:nearest"] = nearest_rows_score(task, seeds)
        if corpus.args.review:
            scores |= review_scores(task, seeds[0])
        board.add(task.name, scores, family=task.family)
    board.close()
    print("Without the families that the suites list:")
    board.without(corpus.families_in_suites()).close()
    print(f"calibration_error={calibration_error(*np.hstack(ranked)):.3f}")
    claims = np.transpose(claims)
    for name, (expected, true) in {"precision": claims[:2], "recall": claims[2:]}.items():
        means = f"expected={expected.mean():.3f} true={true.mean():.3f}"
        print(f"{name}: {means} rank_correlation={spearmanr(expected, true)[0]:.2f}")
    if corpus.args.plot:
        plot_precision(*claims[:2])


if __name__ == "__main__":
    main()
