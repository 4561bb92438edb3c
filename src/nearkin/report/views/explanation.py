"""The view of an explanation: its rule, its markers, and the members against the rest."""

import numpy as np

from nearkin.io.names import column_title, counted
from nearkin.rare.explain import Explanation
from nearkin.rare.markers import Marker
from nearkin.report.comparison import SAMPLE_ROWS, discriminative_columns
from nearkin.report.plots.distributions import HISTOGRAM_NOTE, Distributions
from nearkin.report.plots.groups import MEMBER, REST, PlotGroup
from nearkin.report.rows import flagged_rows
from nearkin.report.summary import Grid, GridColumn, Paragraph, Plot, Summary, UserText
from nearkin.report.view import RunContext, View
from nearkin.report.wording import clipped, column_list, numbers, percent
from nearkin.sampling import sample_rows
from nearkin.schema.features import Features

_MOST_COLUMNS, _MARKERS_SHOWN = 6, 8


def _summary(explanation: Explanation, _: RunContext) -> Summary:
    members = counted(len(explanation.members), "member")
    headline = f"No short rule sets the {members} apart."
    if explanation.columns:
        headline = f"A rule on {column_list(explanation.columns)} describes the {members}."
    blocks = rule_block(explanation), marker_grid(explanation), histograms(contrast(explanation))
    return Summary("Explanation", headline, blocks, notices=explanation.notices)


def contrast(explanation: Explanation) -> Distributions:
    """Set the members against the other rows that the rule was learned from.

    The rule's columns come first, and then the most discriminative others.
    """
    rows, values, _ = explanation.training_rows
    features = Features(values, explanation.data.columns)
    members = rows.searchsorted(explanation.members)
    inside = values[members[sample_rows(len(members), SAMPLE_ROWS)]]
    overall = values[sample_rows(len(values), SAMPLE_ROWS)]
    positions = features.positions(explanation.columns)
    positions += discriminative_columns(features.columns, inside, overall)
    rest = np.delete(np.arange(len(rows)), members)
    groups = [PlotGroup("members", members, MEMBER), PlotGroup("the rest", rest, REST)]
    return Distributions(features, groups, list(dict.fromkeys(positions))[:_MOST_COLUMNS])


def histograms(plots: Distributions) -> Plot:
    """Return the plot of a `contrast`."""
    title = "Members against the rest, on the columns that matter"
    return Plot(title, lambda: plots.histograms("group"), HISTOGRAM_NOTE)


def rule_block(explanation: Explanation) -> Paragraph:
    """Return the rule, with how well it fits the members."""
    if not explanation.columns:
        return Paragraph("No short rule sets these rows apart from the rest.", title="Rule")
    note = (
        f"It holds for {percent(explanation.recall)} of the members (recall), and "
        f"{percent(explanation.precision)} of the rows for which it holds are members (precision). "
        "Both are measured against these members, who may not be the whole class."
    )
    if explanation.is_tentative:
        note = "Some rule fits any handful of rows, so this one may not hold for others like them."
    return Paragraph(explanation.rule, "rule", "Rule", note)


def marker_grid(explanation: Explanation) -> Grid | None:
    """Return the table of markers, if there are any."""
    markers = explanation.markers
    columns: list[GridColumn] = [
        ("column", [UserText(str(marker.column)) for marker in markers]),
        ("in members", list(map(_direction, markers))),
        ("AUC", numbers([marker.auc for marker in markers], ".3f")),
    ]
    note = (
        "Each column by itself. AUC is the chance that a member lies on that side of another row: "
        "0.5 is a toss-up, and 1 is always."
    )
    return Grid("Markers", columns, note, _MARKERS_SHOWN) if markers else None


def marker_sentence(explanation: Explanation) -> Paragraph | None:
    """Return the best markers in one sentence, if there are any."""
    markers = explanation.markers[:_MARKERS_SHOWN]
    best = ", ".join(f"{column_title(m.column)} {_direction(m)} ({m.auc:.2f})" for m in markers)
    return Paragraph(f"Markers, with their AUC: {best}.") if markers else None


def _direction(marker: Marker) -> str:
    if marker.level is None:
        return marker.direction
    how = "more" if marker.direction == "higher" else "less"
    return f"{how} often {clipped(marker.level, 200)}"


VIEW = View(Explanation, _summary, lambda e, as_text: flagged_rows(e.data, e.matches(), as_text))
