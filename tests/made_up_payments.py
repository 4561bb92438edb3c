"""Payments in which fraud is an ordinary amount, but not for its own account."""

import numpy as np
import polars as pl

RATIO = "amount / usual for account"


def payments(seed=0, rows=3000, accounts=100, frauds=12):
    """The table and the rows of its fraud. Every seed has the same accounts."""
    rng, usual = np.random.default_rng(seed), np.geomspace(5, 2000, accounts)
    account = rng.integers(accounts, size=rows)
    odd = np.sort(rng.choice(np.flatnonzero(account < accounts / 3), frauds, replace=False))
    amount = usual[account] * rng.lognormal(0, 0.15, rows)
    amount[odd] *= 15
    seconds = 1_700_000_000 + 30 * 86_400 * seed + np.sort(rng.integers(30 * 86_400, size=rows))
    home = np.where(rng.random(rows) < 0.9, account % 4, rng.integers(4, size=rows))
    table = {
        "time": (1000 * seconds).astype("datetime64[ms]"),
        "account": np.random.default_rng(0).choice(9000, accounts, replace=False)[account] + 1000,
        "amount": amount.round(2),
        "country": np.array(["DE", "FR", "IT", "PL"])[home],
    }
    return pl.DataFrame(table), odd
