"""The jobs' protocols on a Dask cluster. There is no job here."""

from nearkin.distributed.neighbours import SpreadNeighbours
from nearkin.distributed.space import SpreadSpace
from nearkin.distributed.table import SpreadTable
from nearkin.rare.local import neighbours_of
from nearkin.rough.space import space_of

__all__ = ["SpreadTable"]

space_of.register(SpreadTable, SpreadSpace)
neighbours_of.register(SpreadTable, SpreadNeighbours)
