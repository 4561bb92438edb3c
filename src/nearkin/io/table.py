"""What a reader returns. Importing this module does not load Polars."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from nearkin.io.forks import check_polars_runs
from nearkin.io.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from nearkin.io.single_cell.genes import Genes

LONG_DIGITS = "long digits"  # the spelling of integers that are too long for floats


def is_anndata(thing: object) -> bool:
    """Tell whether `thing` is an `AnnData` object, without importing its package."""
    return any(kind.__name__ == "AnnData" for kind in type(thing).__mro__)


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table that was read from a file, with what the file declares about its columns.

    `read_table` returns it, and every job takes it as ``X``.

    Attributes
    ----------
    frame : polars.DataFrame
        Every column, apart from ``spare``. Missing values are nulls.
    label : str or None
        The label column, if the file declares one.
    nominal : tuple of str
        The columns that the file declares to be categorical.
    ignore : tuple of str
        The columns that the file declares not to be features.
    clocks : tuple of str
        The columns that the file declares to be times of recording.
    split : tuple of str
        The columns that were split into others, which hold all that they say.
    measured : frozenset of str
        The columns that the file declares to be measurements, whatever their names.
    is_cytometry : bool
        Whether the rows are a cytometer's events, in the order of recording.
    rewritten : frozenset of str
        The columns whose values were decoded from what the file holds, such as escapes or signs.
        A saved review checks these, since another release may have decoded them differently.
    genes : Genes or None
        For a matrix of cells, all its genes. They stay sparse.
    notices : tuple of str
        What was read and how, in words.
    changes : tuple of str
        The notices of steps that changed values, such as normalisation. Every result repeats them.
    doubts : mapping of str to str
        For each column that stays text because it is ambiguous, the reason and the option that
        settles it.
    typed : mapping of str to polars.Series
        The cells as they were written, for the columns that ``frame`` spells differently.
    reread : callable or None
        Reads the named columns again as text. A large file's floats are not kept in ``typed``.
    index : tuple of str
        The columns that hold a stored index, such as that of a pandas frame.
    spellings : mapping of str to str
        The decimal mark or the date order by which each column was parsed.
    readings : mapping
        For each ambiguous column, its values under each decimal mark or date order.
    stored_as_text : bool
        Whether the file holds numbers and dates as text.
    path : pathlib.Path or None
        The absolute path of the file.
    options : ReadOptions
        The options that it was read with.
    stored_names : mapping of str to tuple of str
        Each column's name as the file has it, or the keys that lead to a nested field.
    format : str or None
        The file's format, by its name in `read_table`.

    See Also
    --------
    read_table : Read a file into a table.

    Examples
    --------
    >>> import nearkin
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "orders.csv")
    ...     _ = path.write_text("day,price\\n01/02/2024,$1.50\\n03/04/2024,$20.00\\n")
    ...     table = nearkin.read_table(path)
    >>> table
    Table(2 rows, 2 columns)
    >>> table.frame["price"].to_list()
    [1.5, 20.0]
    >>> list(table.doubts)  # The day or the month may come first.
    ['day']
    """

    frame: pl.DataFrame
    label: str | None = None
    nominal: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    clocks: tuple[str, ...] = ()
    measured: frozenset[str] = frozenset()
    is_cytometry: bool = False
    rewritten: frozenset[str] = frozenset()
    genes: Genes | None = None
    notices: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    doubts: Mapping[str, str] = field(default_factory=dict)
    typed: Mapping[str, pl.Series] = field(default_factory=dict)
    reread: Callable[[Sequence[str]], pl.DataFrame] | None = None
    index: tuple[str, ...] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)
    readings: Mapping[str, Mapping[str, pl.Series]] = field(default_factory=dict)
    stored_as_text: bool = False
    path: Path | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    stored_names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    format: str | None = None
    split: tuple[str, ...] = ()

    def __repr__(self) -> str:
        label = "" if self.label is None else f", label={self.label!r}"
        return f"Table({self.frame.height:,} rows, {self.frame.width:,} columns{label})"

    @cached_property
    def spare(self) -> Genes | None:
        """The genes that vary too little to be columns of ``frame``, until they are named."""
        spare = self.genes and self.genes.without(self.frame.columns)
        return spare if spare and spare.positions else None

    def including(self, names: Iterable[object]) -> Table:
        """Return the table with some of its ``spare`` genes as columns of ``frame``.

        Parameters
        ----------
        names : iterable
            The genes to add. Any other names are ignored.

        Returns
        -------
        Table
            A new table, or this one if there is nothing to add.

        Examples
        --------
        >>> import nearkin
        >>> import polars as pl
        >>> table = nearkin.Table(pl.DataFrame({"CD3": [0.0, 2.5]}))
        >>> table.including(["CD3"]) is table  # It has no spare genes.
        True
        """
        spare = self.spare.positions if self.spare else {}
        wanted = [*dict.fromkeys(name for name in names if isinstance(name, str) and name in spare)]
        if not (self.spare and wanted):
            return self
        return replace(self, frame=self.frame.hstack(self.spare.columns(wanted)))

    def as_typed(self, names: Sequence[str]) -> list[pl.Series]:
        """Return columns with each cell as it is in the file, words for missing values included.

        Parameters
        ----------
        names : sequence of str
            The names of the columns.

        Returns
        -------
        list of polars.Series
            The columns. One whose text can be restored from its values may keep its type.

        Examples
        --------
        >>> import nearkin
        >>> import pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "prices.csv")
        ...     _ = path.write_text("shop,price\\nweb,1.50\\nstore,NA\\n")
        ...     table = nearkin.read_table(path)
        >>> table.as_typed(["price"])[0].to_list()
        ['1.50', 'NA']
        """
        columns = {name: self.typed.get(name, self.frame[name]) for name in names}
        numbers = [name for name, column in columns.items() if column.dtype.is_numeric()]
        if self.reread and numbers:
            check_polars_runs()
            columns |= self.reread(numbers).to_dict()
        return list(columns.values())
