"""Each file holds the `VIEW` of one type of result."""
