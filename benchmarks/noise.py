"""Score discover's verdicts on made-up tables of independent columns.

`false` is how often some group stands clearly apart where there is none. `planted` is how often a
tight group of 20 far rows, put into the same table, is the first listed and stands clearly apart.
"""

import argparse

import numpy as np
import polars as pl
from rare import f1
from suite import Scoreboard

import nearkin

ROWS, PLANTED, REPEATS = 1500, 20, 3
KINDS = "normal", "lognormal", "counts", "zeros", "rounded", "gaps", "mixed"


def table(kind: str, width: int, rng: np.random.Generator, planted: bool) -> pl.DataFrame:
    shape = ROWS, width
    x = {
        "lognormal": rng.lognormal(0, 1.5, shape),
        "counts": rng.poisson(rng.choice([0.1, 1, 5], width), shape).astype(float),
        "zeros": rng.lognormal(0, 1, shape) * (rng.random(shape) < 0.15),
        "rounded": rng.normal(size=shape).round(),
        "gaps": np.where(rng.random(shape) < 0.02, np.nan, rng.normal(size=shape)),
    }.get(kind, rng.normal(size=shape))
    if planted:
        far = np.nanmax(x[:, :3], axis=0)
        x[:PLANTED, :3] = (3 * far + 3) * rng.normal(1, 0.02, (PLANTED, len(far)))
    frame = pl.DataFrame(x, orient="row").fill_nan(None)
    shares = [0.5, 0.25, 0.15, 0.07, 0.03]
    levels = {
        f"level_{j}": rng.choice(list("abcde"), ROWS, p=shares) for j in range(1 + width // 5)
    }
    return frame.with_columns(**levels) if kind == "mixed" else frame


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--random-state", type=int, default=0)
    rng, board = np.random.default_rng(parser.parse_args().random_state), Scoreboard()
    for kind in KINDS:
        for width in 1, 2, 5, 20:
            false, planted = [], []
            for _ in range(REPEATS):
                groups = nearkin.discover(table(kind, width, rng, False)).groups
                false.append(any(group.is_clearly_apart for group in groups))
                first = nearkin.discover(table(kind, width, rng, True)).groups[:1]
                truth = np.arange(ROWS) < PLANTED
                planted.append(
                    any(g.is_clearly_apart and f1(g.members, truth) >= 0.8 for g in first)
                )
            board.add(f"{kind} {width}", {"false": np.mean(false), "planted": np.mean(planted)})
    board.close()


if __name__ == "__main__":
    main()
