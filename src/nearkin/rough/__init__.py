"""Neighbourhood rough sets: the positive region, its conflicts and reducts."""
