"""The model of a rare class, which scores rows without the table that it was learned from."""
