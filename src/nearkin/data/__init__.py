"""What a table means: its `Dataset`, the roles of its columns, and distances between its rows."""
