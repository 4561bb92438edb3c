"""The fitted constants of rough sets. docs/rough-sets.md has the rules and their scores."""

# The default radius
PROBES = 1000
TYPICAL_NEIGHBOURS = 10
NARROW_MARGIN, MARGINS_PER_RADIUS = 0.1, 3  # a quantile of the distances to another class
LARGEST_SCALED_RADIUS = 0.5  # so that a reduct never lets nominal levels mix

# Conflicts
VOTERS = 20
FADING = 0.85  # what a voter counts for, beside the next nearer one

# A reduct's step without gain
STEP_PROBES, STEP_CELLS, SHORTLIST = 64, 2**16, 16

# The search picks the luckiest of many columns, so it clears a bar of two or three by chance.
STANDARD_ERRORS_OVER_CHANCE = 4
