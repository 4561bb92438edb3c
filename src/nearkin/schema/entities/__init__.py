"""Columns that describe a row beside the other rows of its entity, such as its account."""
