"""The fitted constants of rough sets. docs/rough-sets.md has the rules and their scores."""

# The default radius
RADIUS_SAMPLE_ROWS = 1000
TYPICAL_NEIGHBOURS = 10
ENEMY_QUANTILE, ENEMY_DIVISOR = 0.1, 3
LARGEST_SCALED_RADIUS = 0.5  # so that, at first, different categories are not neighbours
RADIUS_FACTORS = (1.5, 2.2, 3.2)  # on that first radius of a reduct, tried in turn
SCORE_MARGIN = 0.01  # how far a reduct's leave-one-out score may fall short of all columns'

# A conflict's score
VOTERS = 20
RANK_DECAY = 0.85  # a neighbour's weight, relative to the next nearer one
NEIGHBOUR_WEIGHT = 0.2  # the neighbours' share of the score; the forest has the rest

# The number of wrong labels
CONFIDENT_SHARE, CONFIDENT_VOTE = 0.3, 0.95  # the rows on which the noise rate is estimated
MOST_CONFIDENT_SHARE, CAP_ERRORS = 0.2, 0.5  # their rate, plus these standard errors, caps it
ERRORS_OVER_GUESSING = 3  # standard errors; a forest that does worse names no suspect
MIN_SUSPECT_SCORE, RULED_OUT_VOTE = 0.75, 0.95

# The look-ahead at a reduct's step without gain
LOOKAHEAD_QUERIES, LOOKAHEAD_CELLS, SHORTLIST = 64, 2**16, 16
