"""The corpus: many tables, each with some rare classes.

Its folder holds a `NAME.parquet` for each table, with the classes in `label`, and `tasks.tsv`, with
the columns `table`, `family`, `class` and `kept`. Tables from one source form a family.
"""

import argparse
import csv
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import held_out
import numpy as np
import polars as pl

SUITES = "suite.toml", "field.toml"


class Task(NamedTuple):
    """A table in which one class is rare, and the mask of that class's rows."""

    name: str
    family: str
    features: pl.DataFrame
    truth: np.ndarray


class Corpus:
    """The corpus named on the command line, with the flags of this run."""

    def __init__(self, description: str | None, **flags: str) -> None:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("--data", type=Path, required=True, help="the corpus's folder")
        parser.add_argument("--only", nargs="+", metavar="TABLE", help="run these tables only")
        held_out.add_option(parser)
        for flag, text in flags.items():
            parser.add_argument(f"--{flag}", action="store_true", help=text)
        self.args = parser.parse_args()
        with (self.args.data / "tasks.tsv").open(encoding="utf-8") as listed:
            self.listed = list(csv.DictReader(listed, delimiter="\t"))

    def tasks(self) -> Iterator[Task]:
        """Keeps the first `kept` rows of each class and all other rows, shuffled."""
        for (name, family, features, truth), kept in self.whole_tasks():
            rows = np.flatnonzero(~truth | (truth.cumsum() <= kept))
            rows = np.random.default_rng(0).permutation(rows)
            yield Task(name, family, features[rows], truth[rows])

    def whole_tasks(self, per_table: int = 99) -> Iterator[tuple[Task, int]]:
        """The first classes of each table with all their rows, and how many make each rare."""
        taken = Counter[str]()
        for row in self.listed:
            taken[name := row["table"]] += 1
            if taken[name] <= per_table and name in (self.args.only or [name]):
                held_out.use_model_for(name, self.args.held_out)
                table = pl.read_parquet(self.args.data / f"{name}.parquet")
                truth = table["label"].to_numpy().astype(str) == row["class"]
                task = Task(f"{name} {row['class']}", row["family"], table.drop("label"), truth)
                yield task, int(row["kept"])

    def families_in_suites(self) -> set[str]:
        """The families of which a suite lists a table, so that they are not held out."""
        tables = set()
        for name in SUITES:
            suite = tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
            del suite["data"]
            for cases in suite.values():
                tables |= {case["table"] if isinstance(case, dict) else case for case in cases}
        return {row["family"] for row in self.listed if row["table"] in tables}
