"""From a user's columns to one matrix: kinds, labels, scaling, gaps and the metric."""
