"""Dask implementations of the protocols that the jobs run on. The jobs themselves are elsewhere."""

from nearkin.distributed.neighbours import DaskNeighbours
from nearkin.distributed.space import DaskSpace
from nearkin.distributed.table import DaskTable
from nearkin.rare.lookup.neighbours import neighbours_of
from nearkin.rough.space import space_of

__all__ = ["DaskTable"]

space_of.register(DaskTable, DaskSpace)
neighbours_of.register(DaskTable, DaskNeighbours)
