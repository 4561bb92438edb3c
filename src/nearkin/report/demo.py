"""The demonstration: the main jobs, run on two of scikit-learn's bundled tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.datasets import load_breast_cancer, load_digits

from nearkin.arrays import Mask
from nearkin.rare.discovery.discover import discover
from nearkin.rare.discovery.results import Discovery
from nearkin.rare.find import Index
from nearkin.rare.found import Found
from nearkin.report.export import view_of
from nearkin.report.summary import Block, Paragraph, Summary
from nearkin.report.view import RunContext
from nearkin.report.views.explanation import rule_block
from nearkin.report.views.found import label_block
from nearkin.rough.reduct import Reduct, reduct
from nearkin.rough.region import positive_region
from nearkin.selection.select import select

_ONE_KEPT_IN = 6


def cancer_table() -> pl.DataFrame:
    """Return the Wisconsin breast-cancer table, with its label in `diagnosis`."""
    table = load_breast_cancer()
    frame = pl.DataFrame(table.data, schema=table.feature_names.tolist(), orient="row")
    return frame.with_columns(diagnosis=table.target_names[table.target])


def digits_table(rare: int = 0) -> pl.DataFrame:
    """Return the handwritten digits with every sixth `rare` one kept, and the label in `digit`."""
    table = load_digits()
    kept = (table.target != rare) | (np.cumsum(table.target == rare) % _ONE_KEPT_IN == 1)
    frame = pl.DataFrame(table.data.astype(int), schema=table.feature_names, orient="row")
    return frame.with_columns(digit=table.target).filter(kept)


@dataclass(frozen=True, eq=False)
class Demo:
    """The two tables, and what is found in them."""

    cancer: pl.DataFrame
    digits: pl.DataFrame

    @cached_property
    def reduct(self) -> Reduct:
        """The reduct of the cancer table."""
        return reduct(self.cancer, "diagnosis", progress=True)

    @cached_property
    def index(self) -> Index:
        """The index of the digits. Their label is used only to score a search."""
        return Index(self.digits, label="digit")

    @cached_property
    def discovery(self) -> Discovery:
        """The small groups among the digits."""
        return discover(self.index, progress=True)

    @cached_property
    def found(self) -> Found:
        """The rows like the first digit."""
        return self.index.find([0])

    def story(self) -> Iterator[Block]:
        """Yield what the terminal shows, each part as soon as it is known."""
        rows, columns = self.cancer.drop("diagnosis").shape
        text = f"{rows} breast tumours, benign or malignant, with {columns} measurements of each."
        yield Paragraph(text, title="1. Which few columns separate the classes?")
        summary = view_of(self.reduct).summary(self.reduct, RunContext())
        yield Paragraph(summary.headline)
        yield from summary.blocks

        zeros = (self.digits["digit"] == 0).to_numpy()
        yield Paragraph(
            f"{len(zeros):,} handwritten digits of 8 by 8 pixels, with the 0 made rare: only "
            f"{zeros.sum()} are left. nearkin is given no example and no labels.",
            title="2. What is rare here?",
        )
        yield Paragraph(self.discovery.verdict)
        for first in self.discovery.groups[:1]:
            size = len(first.members)
            yield Paragraph(f"The first has {size:,} rows, such as row {first.exemplar}.")
            yield label_block(first.data, first.members)

        title = "3. I have one odd row. Where are the others like it?"
        yield Paragraph("Now nearkin is given one of the zeros, row 0.", title=title)
        found = self.found
        yield Paragraph(f"It finds {len(found.members):,} rows. {found.verdict}")
        yield rule_block(found.explanation)
        yield label_block(found.data, found.members, found.seeds)
        yield self._how_typical(zeros)

    def reports(self, cancer: Path, digits: Path) -> Iterator[tuple[Path, Summary, str]]:
        """Yield a report of each kind on the tables saved at these paths, with its command."""
        on_cancer = RunContext(str(cancer), {"label": "diagnosis"})
        on_digits = RunContext(str(digits), {"label": "digit"})
        for job, result, context in (
            ("conflicts", positive_region(self.cancer, "diagnosis"), on_cancer),
            ("reduct", self.reduct, on_cancer),
            ("select", select(self.cancer, "diagnosis"), on_cancer),
            ("discover", self.discovery, on_digits),
            ("find", self.found, on_digits._replace(job_options={"seed": 0})),
        ):
            path = Path(context.file).with_name(f"{context.stem}-{job}.html")
            yield path, view_of(result).summary(result, context), context.again(job, report=path)

    def _how_typical(self, zeros: Mask) -> Paragraph:
        scores = [_f1(self.index.find([seed]), zeros) for seed in np.flatnonzero(zeros)]
        others = []
        for digit in range(1, 10):
            table = digits_table(digit)
            truth = (table["digit"] == digit).to_numpy()
            others.append(_f1(Index(table, ignore="digit").find([truth.argmax()]), truth))
        return Paragraph(
            f"Row 0 gives an F1 of {scores[0]:.2f}, where 1 is perfect. Each of the {len(scores)} "
            f"zeros in turn as the seed gives {_median_and_range(scores)}. With each of the digits "
            f"1 to 9 made rare instead, its first row gives {_median_and_range(others)}.",
            title="How typical is that?",
        )


def _f1(found: Found, truth: Mask) -> float:
    return float(2 * truth[found.members].sum() / (len(found.members) + truth.sum()))


def _median_and_range(scores: list[float]) -> str:
    return f"a median of {np.median(scores):.2f} (from {min(scores):.2f} to {max(scores):.2f})"
