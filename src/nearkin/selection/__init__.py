"""Columns that predict the label, and the check of that choice on unseen rows."""
