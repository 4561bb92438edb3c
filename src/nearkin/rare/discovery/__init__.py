"""What is rare in a table, and what has changed since an earlier one, with no example."""
