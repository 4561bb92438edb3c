"""Score reviews and `discover` on fraud with and without `per`, and measure what `per` costs.

`hits` is the share of yeses among a review's answers, as a mean of ten reviews from random seeds.
`top` is the share of fraud in the first 200 rows of the groups. `time` and `memory` are those of a
first `find` with `per` over one without, on a million made-up payments of 100,000 accounts.
"""

import resource
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import polars as pl
from suite import Scoreboard, Suite, best_time

import nearkin

# By table: its entities, the seeds of each kind of fraud, and the answers
CASES = {
    "sales": (["product"], {"fraud": 1}, 200),
    "cards": (["customer", "terminal"], {"terminal": 10, "customer": 10}, 400),
}
REVIEWS, BATCH, TOP = 10, 10, 200


def scores(table: pl.DataFrame, per: list[str] | None, kinds: dict, answers: int) -> list[float]:
    features, labels = table.drop("label"), table["label"].to_numpy()
    is_fraud, rng, asked = labels != "ok", np.random.default_rng(1), []
    for _ in range(REVIEWS):
        drawn = (rng.choice(np.flatnonzero(labels == k), n, False) for k, n in kinds.items())
        review = nearkin.Review(features, {int(row) for some in drawn for row in some}, per=per)
        for _ in range(answers // BATCH):
            rows = review.propose(BATCH)
            review.answer(rows, is_fraud[rows])
            asked.extend(rows)
    listed = [row for group in nearkin.discover(features, per=per).groups for row in group.members]
    return [is_fraud[asked].mean(), is_fraud[listed[:TOP]].sum() / TOP]


def payments(rows: int, amounts: int, as_text: bool) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    account, usual = rng.integers(rows // 10, size=rows), rng.lognormal(3, 1, (amounts, rows // 10))
    values = usual[:, account] * rng.lognormal(0, 0.3, (amounts, rows))
    values[0, ::10_000] *= 20
    times = (1.7e15 + np.sort(rng.uniform(0, 3e12, rows))).astype("datetime64[us]")
    table = pl.DataFrame(values.T).with_columns(account=account, time=times)
    return table.with_columns(account=pl.format("A{}", "account")) if as_text else table


def cost(amounts: int, as_text: bool, per: str | None) -> list[float]:
    nearkin.find(payments(5000, amounts, as_text), [0], per=per)  # loads the kernels
    table = payments(1_000_000, amounts, as_text)
    seconds = best_time(lambda: nearkin.find(table, [0], per=per))[1]
    return [seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]


def main() -> None:
    suite, board = Suite(__doc__), Scoreboard()
    # The costs come first, since a new process starts with its parent's peak of memory.
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as processes:
        for case in (1, False), (1, True), (6, False), (6, True):
            ours, plain = (processes.submit(cost, *case, per).result() for per in ("account", None))
            ratios = dict(zip(("time", "memory"), np.divide(ours, plain), strict=True))
            board.add(f"{case[0]} amounts, {'text' if case[1] else 'numbered'} accounts", ratios)
    for name, (per, *review) in CASES.items():
        table = pl.read_parquet(suite.data / f"{name}.parquet")
        both = scores(table, per, *review) + scores(table, None, *review)
        board.add(name, dict(zip(("hits", "top", "hits:plain", "top:plain"), both, strict=True)))
    board.close()


if __name__ == "__main__":
    main()
