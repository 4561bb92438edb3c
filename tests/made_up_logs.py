"""A log that never changes for a seed, and in which every 25th line is an alert."""

import datetime as dt

import numpy as np
import polars as pl

USUAL = [
    "Accepted password for {user} from 10.0.{a}.{b} port {n}",
    "Connection closed by 10.0.{a}.{b} [preauth]",
    "Received block blk_{n} of size {a}",
    "data cache parity error corrected at 0x{n:x}",
]
ALERT = "data storage interrupt at 0x{n:x} on node R{a}-M{b}"


def log(week=0, rows=500):
    rng, start = np.random.RandomState(week), dt.datetime(2024, 3, 1 + 7 * week)
    is_alert = np.arange(rows) % 25 == 3
    messages = [
        (ALERT if alert else USUAL[rng.randint(len(USUAL))]).format(
            user=rng.choice(["ann", "bo", "cy"]),
            a=rng.randint(256),
            b=rng.randint(256),
            n=rng.randint(60_000),
        )
        for alert in is_alert
    ]
    columns = {
        "at": [start + dt.timedelta(minutes=row) for row in range(rows)],
        "pid": 1000 * week + np.arange(rows) // 7,
        "host": rng.choice(["web", "db"], rows),
        "message": messages,
    }
    return pl.DataFrame(columns), is_alert
