"""What the benchmarks share: the suite file, its tables and the printed scoreboard."""

import argparse
import time
import tomllib
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import held_out
import numpy as np
import polars as pl
import polars.selectors as cs

TIE = 0.01  # Scores that differ by at most this much are a tie.
TIMING_TIE = 4 / 3  # So are times within this ratio, by which they vary from run to run.


class Suite:
    """A suite file, as named on the command line, with the flags of this run."""

    def __init__(self, description: str | None, **flags: str) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--suite", type=Path, default=Path(__file__).with_name("suite.toml"))
        parser.add_argument("--only", nargs="+", metavar="TABLE", help="run these tables only")
        parser.add_argument("--data", type=Path, help="the tables' folder, if not the suite's own")
        held_out.add_option(parser)
        for flag, text in flags.items():
            parser.add_argument(f"--{flag}", action="store_true", help=text)
        self.args = parser.parse_args()
        self._config = tomllib.loads(self.args.suite.read_text())
        self.data: Path = self.args.data or self.args.suite.parent / self._config["data"]

    def cases(self, benchmark: str) -> list[dict[str, Any]]:
        cases = [c if isinstance(c, dict) else {"table": c} for c in self._config[benchmark]]
        return [c for c in cases if not self.args.only or c["table"] in self.args.only]

    def load(self, table: str) -> tuple[pl.DataFrame, np.ndarray]:
        """Features and labels, shuffled: several sources are sorted by class."""
        held_out.use_model_for(table, self.args.held_out)
        frame = pl.read_parquet(self.data / f"{table}.parquet")
        frame = frame[np.random.default_rng(0).permutation(frame.height)]
        return frame.drop("label"), frame["label"].to_numpy().astype(str)


def unit_matrix(features: pl.DataFrame) -> np.ndarray:
    """The usual input for the peers: missing values filled, text one-hot, all min-max scaled."""
    numbers = features.select(cs.numeric().cast(pl.Float64).fill_null(strategy="mean").fill_null(0))
    text = features.select(~cs.numeric())
    parts = [part.to_numpy() for part in (numbers, text.to_dummies()) if part.width]
    x = np.hstack(parts).astype(float)
    span = np.ptp(x, axis=0)
    return np.ascontiguousarray((x - x.min(axis=0)) / np.where(span > 0, span, 1))


def seconds(job: Callable[[], object]) -> float:
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def best_time(job: Callable[..., Any], *args: Any) -> tuple[Any, float]:
    """The answer and the best of up to five runs, stopping once two seconds are spent."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        start = time.perf_counter()
        answer = job(*args)
        times.append(time.perf_counter() - start)
    return answer, min(times)


class Scoreboard:
    """Prints a line per case as it ends, then the means, then the record against each peer.

    Cases of one family are averaged first, so that every family has the same weight and counts as
    one win, tie or loss. A case without a family stands alone.

    A score named `ours:peer` is compared with the score named `ours`. One named `job/peer` is
    the peer's time over nearkin's.
    """

    def __init__(self) -> None:
        self._scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def add(self, case: str, scores: dict[str, float], family: str | None = None) -> None:
        for key, value in scores.items():
            self._scores[key][family or case].append(value)
        self._print(case, scores)

    def without(self, families: set[str]) -> "Scoreboard":
        others = Scoreboard()
        for key, scores in self._scores.items():
            for family in scores.keys() - families:
                others._scores[key][family] = scores[family]
        return others

    def close(self, geometric: bool = False) -> None:
        means = {}
        for key in self._scores:
            values = list(self._by_family(key).values())
            means[key] = float(np.exp(np.log(values).mean()) if geometric else np.mean(values))
        self._print("MEAN", means)
        for key in self._scores:
            if ":" in key:
                self._print_record(key.replace(":", " against "), self._leads(key), TIE)
            elif "/" in key:
                log_ratios = np.log(list(self._by_family(key).values()))
                self._print_record(key.replace("/", " against "), log_ratios, np.log(TIMING_TIE))

    def _by_family(self, key: str) -> dict[str, float]:
        return {family: float(np.mean(values)) for family, values in self._scores[key].items()}

    def _leads(self, peer_key: str) -> np.ndarray:
        ours, theirs = self._by_family(peer_key.partition(":")[0]), self._by_family(peer_key)
        return np.array([ours[family] - theirs[family] for family in theirs])

    @staticmethod
    def _print_record(contest: str, leads: np.ndarray, tie: float) -> None:
        won, lost = int((leads > tie).sum()), int((leads < -tie).sum())
        print(f"{contest}: won {won}, tied {len(leads) - won - lost}, lost {lost}")

    @staticmethod
    def _print(case: str, scores: dict[str, float]) -> None:
        print(f"{case:38}", *(f"{key}={value:.3f}" for key, value in scores.items()), flush=True)
