"""Nearest-neighbour prediction, which the estimators wrap."""
