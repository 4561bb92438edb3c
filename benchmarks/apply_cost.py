"""What applying a review's model to a million rows costs, beside reading those rows from CSV.

The model is that of 100 true answers. The table is in memory when it is applied.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from log_cost import made_up
from suite import Suite, best_time

import nearkin

ROWS, REVIEWED = 1_000_000, 200_000


def tables(suite: Suite) -> Iterator[tuple[str, pl.DataFrame, np.ndarray]]:
    for name, rare in ("kdd99_10pct", "teardrop"), ("covertype_2v4", None), ("shuttle", "Fpv.Open"):
        features, labels = suite.load(name)
        classes, sizes = np.unique(labels, return_counts=True)
        rows = np.random.default_rng(0).integers(len(labels), size=ROWS)
        yield name, features[rows], labels[rows] == (rare or classes[sizes.argmin()])
    log = made_up(ROWS, 50)
    yield "made-up log", log, log["message"].str.contains("storage").to_numpy()


def main() -> None:
    for name, frame, truth in tables(Suite(__doc__)):
        review = nearkin.Review(frame[:REVIEWED], [int(truth.argmax())], ask_twins=False)
        for _ in range(10):
            rows = review.propose(10)
            review.answer(rows, truth[rows])
        with tempfile.TemporaryDirectory() as folder:
            frame.write_csv(path := Path(folder, "rows.csv"))
            table, reading = best_time(nearkin.read_table, path)
            _, by_polars = best_time(pl.read_csv, path)
        _, applying = best_time(nearkin.apply_review, review.model, table)
        print(
            f"{name}: {applying:.2f} s, which is {applying / reading:.1f} readings by read_table "
            f"and {applying / by_polars:.1f} by Polars",
            flush=True,
        )


if __name__ == "__main__":
    main()
