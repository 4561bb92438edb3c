"""How well columns predict held-out rows, which selections and reducts both report."""
