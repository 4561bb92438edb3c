"""The constants of `discover`. Each module has the formulas for its own."""

FEWEST_MEMBERS, LARGEST_SHARE = 4, 0.1
# At full weight, each combination of categories would be a group, and would hide what numbers hold.
NOMINAL_WEIGHT = 0.02
FALSE_ALARMS = 0.001  # the level of each test, over all the columns and sizes that it tries

# Searches
GROUPS_IN_ROUND, STARTS_IN_ROUND, SEARCHES_IN_ROUND = 25, 150, 75
START_NEIGHBOURS, START_RADIUS = 9, 2.0  # a search's seeds: at most so many, in core distances
SUBGRAPH_SIZES = (200, 600, 2_000, 4_000, 16_000)
CORE_DISTANCE_WEIGHT = 0.8  # against a starting point's novelty
OUTLIER_CORE_RATIO, OUTLIER_MARGIN = 2.5, 1.2
DENSER = 2.0  # a starting point inside a loose group is kept if it is this many times as dense
LEAST_OWN_SHARE = 0.5  # of a group's rows, those that no group before it has

# The evidence for a group in several columns
LEAST_ISOLATION, LEAST_WIDTH = 0.5, 0.25  # the width in typical distances
LEAST_SEPARATION, SEPARATION_ERRORS = 1.3, 4.0

# Tails, in asinh units
LEAST_GAP, LEAST_EXCESS_RATIO = 0.25, 3.0
LEAST_SCALE, SCALE_ROWS = 0.05, 30

# Residuals from an entity's usual value
FALSE_DISCOVERY_RATE, LEAST_LOG_SCALE = 0.01, 0.05
