"""The constants of the review, fitted on public tables. docs/review.md has the method."""

# The forest. With few background rows a tree's leaves are wide, and reach unfamiliar rows.
TREES, BACKGROUND_PER_TREE = 100, 40

# The cold-start prior
PRIOR_ANSWERS, HALVING_ANSWERS = 40, 10  # after which it ends, and after which it is halved
SEARCH_ANSWERS = (0, 1, 2, 3, 5, 7, 10, 15, 20)  # at which its search is made again
PRIOR_TREES = 32
SUBGRAPH_SIZES = (600, 2_000, 4_000, 16_000)

# Query strategies
UNCERTAINTY_QUESTIONS, UNCERTAIN_MARGIN = 10, 0.4  # the margin is |score − MEMBER_SCORE|
FEWEST_LIKELY_MEMBERS = 12  # for uncertainty sampling; fewer are as quickly asked one by one
RECENT, EXPLORE_BELOW = 10, 0.15  # explore while under this share of the recent answers are yes
LEAST_PLAUSIBILITY, PLAUSIBILITY_POWER = 0.001, 0.3
SETTLING_YESES, SETTLED_SCORE = 2, 0.25  # yeses to one log template, and its score in the queue

# The stopping rule: `Review.patience` has the formula.
PATIENCE, PATIENCE_PER_FIND, LONE_PATIENCE, HALVING_FINDS = 70, 0.25, 60, 5
