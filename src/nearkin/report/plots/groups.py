"""The groups of rows in a plot: their styles, and the stratified sample that is drawn of them."""

from typing import NamedTuple

from nearkin.arrays import Rows
from nearkin.report.plots.style import BLUE, GREY, RED
from nearkin.report.summary import PointStyle
from nearkin.report.wording import word_list
from nearkin.sampling import sample_rows

# The colours follow Okabe and Ito's for colour-blind readers, and each has a shape of its own.
CLASS_STYLES = (
    PointStyle(BLUE, "o", "●"),
    PointStyle("#e69f00", "^", "▲"),
    PointStyle("#009e73", "s", "■"),
    PointStyle("#cc79a7", "D", "◆"),
    PointStyle("#56b4e9", "v", "▼"),
    PointStyle(RED, "P", "✚"),
    PointStyle("#8c6d31", "X", "✖"),
)
REST = PointStyle(GREY, "o", "●")
MEMBER = PointStyle(BLUE, "^", "▲")
SEED = PointStyle(RED, "*", "★")

MOST_POINTS, _MOST_SEEDS = 8000, 50
FEWEST_POINTS, _FEWEST_MEMBERS = 100, 1000


class PlotGroup(NamedTuple):
    """Rows that are drawn in one style."""

    name: str
    rows: Rows
    style: PointStyle


def subsample(groups: list[PlotGroup]) -> list[PlotGroup]:
    """Return a stratified sample of `groups`, in which small groups are oversampled."""
    return [
        group._replace(rows=group.rows[sample_rows(len(group.rows), max(_quotas(group, groups)))])
        for group in groups
    ]


def sample_note(groups: list[PlotGroup]) -> str:
    """Return sentences on the rows that `subsample` leaves out, if there are any."""
    quotas = [(g, *_quotas(g, groups)) for g in groups if g.style != SEED]  # Seeds are members too.
    total = sum(len(group.rows) for group, _, _ in quotas)
    drawn = sum(max(proportional, least) for _, proportional, least in quotas)
    how = "in their true mix"
    if oversampled := [group.name for group, share, least in quotas if share < least]:
        how = f"with more than their share of {word_list(oversampled, 3)}"
    note = f" A sample of {drawn:,} of the {total:,} rows is drawn, {how}." if drawn < total else ""
    if (seeds := sum(len(group.rows) for group in groups if group.style == SEED)) > _MOST_SEEDS:
        note += f" {_MOST_SEEDS} of the {seeds:,} seeds are drawn."
    return note


def _quotas(group: PlotGroup, groups: list[PlotGroup]) -> tuple[int, int]:
    """Return a group's proportional share of the points, and the fewest points that it may get."""
    if group.style == SEED:
        return 0, _MOST_SEEDS
    share = min(1, MOST_POINTS / sum(len(other.rows) for other in groups if other.style != SEED))
    least = _FEWEST_MEMBERS if group.style == MEMBER else FEWEST_POINTS
    return round(share * len(group.rows)), min(least, len(group.rows))
