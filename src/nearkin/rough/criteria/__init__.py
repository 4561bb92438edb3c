"""What a reduct maximises. Each module here defines a `CRITERION`, which goes by its name."""

import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import numpy as np

from nearkin.errors import check_choice
from nearkin.neighbors.neighbourhoods import Neighbourhoods


class Criterion(NamedTuple):
    """The mean over the rows of a score, which is the higher the better columns part the classes.

    Attributes
    ----------
    title : str
        What reports call the mean.
    meaning : str
        A sentence that defines it.
    scores : callable
        Returns each row's score, in the shape of the measures of its `Neighbourhoods`.
    tolerance : float
        The default share of what all columns reach that a reduct may give up.
    rises_with_purity : bool
        Whether a score depends on the purity alone and never falls as that rises. Upper bounds on
        purities can then rule a column out.
    """

    title: str
    meaning: str
    scores: Callable[[Neighbourhoods], np.ndarray]
    tolerance: float = 0.0
    rises_with_purity: bool = False


def criterion_named(name: str) -> Criterion:
    if f"{__name__}.{name}" not in sys.modules:  # Listing the folder is slow beside a small job.
        check_choice("criterion", name, [module.name for module in pkgutil.iter_modules(__path__)])
    criterion: Criterion = import_module(f"{__name__}.{name}").CRITERION
    return criterion
