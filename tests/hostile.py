"""A table whose every piece of text would do something if it were not kept as text."""

import numpy as np
import polars as pl

ESCAPE = "\x1b]0;x\x07"
NUMBER = "<i>$\\frac$</i>[/red]"
NOMINAL = f"<b id=planted>{ESCAPE}"
LABEL = "[bold]:smile:{{7*7}}"
CLASSES = ["<script>planted=1</script>", f"[/]$a^$\u202e{ESCAPE}", "_日本語"]
LEVELS = ["<img src=x onerror=planted=1>", "</svg>&amp;$$"]
SECRET = "hunter2"
SEED = f"<u>{ESCAPE}0"

JOBS = {
    "conflicts": ["--radius", "0.05"],
    "reduct": ["--radius", "0.01", "--keep", NOMINAL],
    "select": ["--keep", NOMINAL],
    "find": ["--seed", SEED],
    "discover": [],
}


def arguments(job, folder):
    """Write the table into `folder`, and return a command that runs `job` on it."""
    random = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2], [12, 60, 60])
    path = folder / "hostile.parquet"
    pl.DataFrame(
        {
            "<key>": [f"<u>{ESCAPE}{row}" for row in range(len(codes))],
            NUMBER: random.normal(np.array([30, 0, 3])[codes]),
            NOMINAL: [LEVELS[code > 0] for code in codes.tolist()],
            "private": [SECRET if code else "swordfish" for code in codes],
            "pin": 987_654 + codes,
            LABEL: [CLASSES[code] for code in codes],
        }
    ).write_parquet(path)
    roles = ["--label", LABEL, "--id", "<key>", "--ignore", "private", "pin"]
    return [job, str(path), *roles, *JOBS[job]]
