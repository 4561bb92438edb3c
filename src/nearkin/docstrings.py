"""The parameters that several public calls share, each described once.

X : table
    A NumPy array; a pandas, Polars or Arrow table; a dict of columns; an ``AnnData``; what
    `read_table` returns; or an `Index`.
y : array, series or column name, optional
    The labels. A file may declare its own.
radius : float, optional
    The greatest distance between two neighbours, in scaled units. By default it is the median
    distance from a row to its tenth nearest.
metric : {"euclidean", "manhattan", "chebyshev"}, default "euclidean"
    How the differences in the columns add up to a distance.
scale : {"auto", "minmax", "rank", None}, default "auto"
    How each numeric column is mapped to the range from 0 to 1. "auto" is min-max, but takes ranks
    where a few extreme values would squash the others. None leaves numbers as they are.
method : {"auto", "brute", "buckets", "marked"}, default "auto"
    The algorithm that finds the positive region. All give the same answer, and "auto" is fastest.
precision : float, default 1.0
    A row is positive if at least this share of its neighbourhood, itself included, has its label.
    It lies between 0.5 and 1.
prune : bool, default True
    Whether a backward pass drops the columns that later ones made needless.
criterion : {"dependency", "fuzzy", "entropy"}, default "dependency"
    What the columns maximise: the size of the positive region, the fuzzy-rough lower
    approximation, or minus the neighbourhood conditional entropy.
tolerance : float, optional
    The share of what all columns reach that may be given up: 0.01 stops at 99% of it. The default
    is 0 for "dependency", and 0.01 for the other criteria.
stop : {"goal", "textbook"}, default "goal"
    "goal" goes on until the criterion of all columns is reached. "textbook" stops at the first
    step without gain.
label : column, optional
    The column of classes, where `y` does not give them. A search is only scored by it.
id : column, optional
    The column that names the rows. Text then refers to a row by its id.
nominal : columns, optional
    Categories or codes, which are compared as typed even if they look like numbers. A column is a
    name or, failing that, a 0-based position, and several are a list or a mask.
text : columns, optional
    Messages, URLs or descriptions. A search compares them by their words.
time : columns, optional
    When a row was recorded. It is not compared, and a check holds out the latest rows.
group : column, optional
    The subject that rows repeat. It is not compared, and a check holds subjects out whole.
per : columns, optional
    Entities, such as accounts or addresses. A search also describes each row beside the other rows
    of its entity. Only searches, reviews and `describe` take it, and only in memory.
keep : columns, optional
    Columns to use whatever their role. `reduct` and `select` also take them first.
ignore : columns, optional
    Columns to leave out, of reports too.
case : {"merge", "keep"}, optional
    Whether categories such as Yes and yes are one or two.
n_jobs : int, default -1
    The number of threads. -1 is one for each core.
progress : bool, default False
    Whether to show progress on standard error.
random_state : int, RandomState or None, default 0
    Seeds every sample that is drawn, as in scikit-learn.
"""

import re
from inspect import cleandoc
from typing import TypeVar

Documented = TypeVar("Documented")
_ENTRIES = {entry[1]: entry[0] for entry in re.finditer(r"(?m)^(\w+) : .*(\n .*)+", __doc__ or "")}
_OPTIONS = (
    "label, id, nominal, text, time, group, per, keep, ignore, case, n_jobs, progress, random_state"
)


def with_shared_parameters(thing: Documented) -> Documented:
    """Replace a docstring's lines such as ``%(X, y)`` with those entries above.

    ``%(options)`` stands for the keywords that every job takes.
    """

    def entries(line: re.Match[str]) -> str:
        names = line[1].replace("options", _OPTIONS).split(", ")
        return "\n".join(_ENTRIES[name] for name in names)

    thing.__doc__ = re.sub(r"(?m)^%\((.*)\)$", entries, cleandoc(thing.__doc__ or ""))
    return thing
