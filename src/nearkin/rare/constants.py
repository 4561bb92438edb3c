"""The constants of `find`, `discover` and `explain`.

The membership model learned from searches with these, so a change needs it fitted again.
"""

# Column weights: lookup/profile.py has the formulas.
BACKGROUND_ROWS = 512
MEAN_SQUARE_FLOOR, SCATTER_FLOOR = 1e-4, 0.05
SEED_CONTRAST_POWER, GROUP_CONTRAST_POWER, SURPRISAL_POWER = 0.25, 0.4, 0.67
NEAR_RADIUS = 0.25  # in units of a column's root mean square difference
NEAR_SHARE_FLOOR, SURPRISAL_FLOOR = 0.004, 0.5
CORE_ROWS = 12  # the first rows found, from which the column weights are learned

# Text
HIGH_TEXT_WEIGHT, LOW_TEXT_WEIGHT = 128.0, 0.25  # for a class that words mark, and for any other
HALF_TRUSTED_USES = 10  # a word that occurs in this many rows gets half of its IDF weight
TEXT_SCALE_COPIES, LEAST_TEXT_SCALE, TEXT_COPY_AFFINITY = 4, 0.15, 2.0

# The graph and personalised PageRank: pagerank/graph.py has the formulas.
SUBGRAPH_SIZES = (600, 2_000, 4_000, 16_000, 64_000, 256_000)  # the first is for the column weights
OUTER_SHARE = 0.1  # the share of a group that may lie in the outer half of its subgraph
CLUMP_REMOTENESS, CLUMP_RADIUS = 1.5, 0.12  # in typical distances, and as a share of the remoteness
GRAPH_NEIGHBOURS, SCALE_NEIGHBOUR, ONE_WAY_WEIGHT = 20, 7, 0.05
RESTART = 0.003

# The sweep cut: pagerank/local_search.py has the formula.
SHARE_WEIGHT, SIZE_WEIGHT, REMOTENESS_WEIGHT, MARGIN_WEIGHT = 0.9, 0.05, 1.6, 0.2
CONDUCTANCE_FLOOR, MARGIN_FLOOR = 0.01, 0.01
COPY_AFFINITY, MOST_COPY_EDGES = 0.1, 20
RARE_SHARE = 0.03  # past this share of the table, size counts heavily against a group
MOST_SHARE_PENALTY, CLOSED_CONDUCTANCE = 3.6, 0.001
FEWEST_ROWS = 300  # a smaller table counts as this many, or a handful of rows would not be rare
LOOK_AHEAD = 0.3
OBJECTIVE_MIDPOINT = 3  # the objective at which isolation is 0.5

# The verdict, and the empirical null distribution of the objective
CLEARLY_APART, ORDINARY = 0.65, 0.3
NULL_SEARCHES, NULL_SUBGRAPH_SIZES = 48, (200, 600)
FIRST_NULL_SEARCHES = 16  # Stopping after these changes under 1% of the verdicts, in any table.
NULL_QUANTILE, NULL_EXCESS = 0.85, 0.45

# Explanations
FEWEST_TO_JUDGE = 10  # distinct members; some rule fits fewer, whatever they are
