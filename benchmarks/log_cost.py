"""What `find` and `Review` cost on a million made-up log lines, beside fitting TF-IDF to them.

Each form of the log runs in a process of its own. Memory is that process's peak up to the end of
the first search, the reading of the file included.
"""

import argparse
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl
from suite import seconds

import nearkin

MESSAGES = [
    "Accepted password for {user} from {host} port {number} ssh2",
    "Connection closed by {host} [preauth]",
    'GET /v2/{id}/servers/detail HTTP/1.1" status: 200 len: {number}',
    "Received block blk_{number} of size {number} from /{host}",
    "session opened for user {user} by (uid={number})",
    "[instance: {id}] Took {number} seconds to build instance.",
    "Failed to renew lease for [DFSClient_{number}] for {number} seconds. Will retry shortly",
    "instruction cache parity error corrected",
]
RARE, RARE_ROWS, ROUNDS = "data storage interrupt on node {id} at address {number}", 200, 20
FORMS = {
    "lines": "a plain log, with 50 users",
    "columns": "a CSV file with a time, a process, a host, a size and the message",
    "names": "a plain log in which hardly a user's name repeats",
}


def made_up(rows: int, users: int) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    kinds = rng.integers(len(MESSAGES), size=rows)
    kinds[:: rows // RARE_ROWS] = len(MESSAGES)
    names = (
        rng.integers(ord("a"), ord("z") + 1, (users, 7), np.uint8).view("S7").astype(str).ravel()
    )
    numbers = rng.integers(2**32, size=(rows, 3)).tolist()
    messages = [
        [*MESSAGES, RARE][kind].format(
            user=names[a % users],
            host=f"10.{a % 256}.{b % 256}.{c % 256}",
            number=b % 65_536,
            id=f"{a:08x}-{b:08x}-{c:08x}",
        )
        for kind, (a, b, c) in zip(kinds.tolist(), numbers, strict=True)
    ]
    times = np.datetime64("2024-03-01", "ms") + rng.integers(2000, size=rows).cumsum()
    columns = {
        "time": times,
        "pid": rng.integers(300, 32_768, rows),
        "host": rng.choice(list("abcde"), rows),
    }
    return pl.DataFrame(columns | {"size": rng.lognormal(7, 1, rows).round(), "message": messages})


def write(form: str, rows: int, path: Path) -> None:
    log = made_up(rows, rows if form == "names" else 50)
    if form == "columns":
        log.write_csv(path)
    else:
        lines = log.select(pl.format("{} {} sshd[{}]: {}", "time", "host", "pid", "message"))
        path.write_text("\n".join(lines.to_series()))


def measure(path: Path) -> str:
    table = nearkin.read_table(path)
    few, found = table.frame[:2000], []  # to load the kernels
    nearkin.Review(few, nearkin.find(few, [0]).seeds).propose(10)
    first = seconds(lambda: found.extend(nearkin.find(table, [0]).members))
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9

    texts = table.frame[:, -1]
    truth, review = texts.str.contains("storage").to_numpy(), nearkin.Review(table, [0])

    def ask() -> None:
        rows = review.propose(20)
        review.answer(rows, truth[rows])

    slowest = max(seconds(ask) for _ in range(ROUNDS))

    from sklearn.feature_extraction.text import TfidfVectorizer

    strings = texts.to_list()
    peer = seconds(lambda: TfidfVectorizer().fit(strings))
    return (
        f"first find {first:.1f} s, {first / peer:.2f} of TF-IDF's time, in {memory:.2f} GB, with "
        f"{truth[found].sum()} of {truth.sum()} rows among {len(found)}; a round {slowest:.2f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    rows = parser.parse_args().rows
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as process,
    ):
        for form, words in FORMS.items():
            process.submit(write, form, rows, Path(folder, form)).result()
            print(f"{words}: {process.submit(measure, Path(folder, form)).result()}", flush=True)


if __name__ == "__main__":
    main()
