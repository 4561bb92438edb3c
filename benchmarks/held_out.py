"""Scoring `find` with membership models that did not learn from the table at hand.

`fit_membership.py --held-out FOLDER` writes a model for each table of the corpus, fitted without
that table's family. The other benchmarks take the same option.
"""

import argparse
from pathlib import Path

from nearkin.rare.membership import model

SHIPPED = model.shipped


def add_option(parser: argparse.ArgumentParser) -> None:
    text = "the membership models that each left out a table's family"
    parser.add_argument("--held-out", type=Path, metavar="FOLDER", help=text)


def use_model_for(table: str, folder: Path | None) -> None:
    """A table that has no model in the folder is not in the corpus, and gets the shipped one."""
    model.shipped = SHIPPED
    if folder and f"{table}.json" in {path.name for path in folder.iterdir()}:
        fitted = model.MembershipModel((folder / f"{table}.json").read_text("utf-8"))
        model.shipped = lambda: fitted
