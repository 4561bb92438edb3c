"""What some rows are, in the table's own words: a few columns, beside their usual values."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from nearkin.arrays import Floats, Rows, commonest, quantiles
from nearkin.io.names import rate
from nearkin.rare.discovery.outliers import LoneRow
from nearkin.rare.markers import markers_of
from nearkin.sampling import at_most, sample_rows
from nearkin.schema.columns import Column, Name
from nearkin.schema.dataset import Dataset
from nearkin.schema.text.templates import discriminative_words

_MOST_TRAITS, _MOST_MARKERS, _USUAL_ROWS = 3, 5, 2_000
_MOST_OVERLAP = 0.12  # the share of the usual rows that may be like a trait, but for the first
_DIGITS, _WORDS_LISTED, _FEWEST_SHARING, _MOSTLY = 4, 5, 4, 0.7


class Trait(NamedTuple):
    """A column that sets some rows apart.

    Attributes
    ----------
    column : str or int
        The column's name.
    value : str
        What most of the rows have: a value or a range, a category, or a text's template or words.
    usual : str
        The commonest category of the other rows, or the central nine tenths of their values. If
        that range holds `value`, it is their central half. With ``against``, the other rows are
        the other table's. It is empty for a text, and for a marker of cells.
    is_text : bool
        Whether the column is text.

    Examples
    --------
    >>> import nearkin
    >>> table = {"kg": [70 + n % 9 for n in range(300)] + [700]}
    >>> nearkin.discover(table).oddities
    [[Trait(column='kg', value='700', usual='70 to 78', is_text=False)]]
    """

    column: Name
    value: str
    usual: str
    is_text: bool = False


class Describer:
    """Describes rows of `data` beside a sample of a reference table, which may be the same."""

    def __init__(self, data: Dataset, reference: Dataset, ignored: Sequence[Name] = ()) -> None:
        self.data, self.is_same, self.ignored = data, data is reference, ignored
        self.usual = reference.take(sample_rows(reference.height, _USUAL_ROWS))

    def group(self, rows: Rows) -> list[Trait]:
        """Return the columns in which the fewest usual rows are like these."""
        columns, members = self.data.columns, self.data.rows_at(at_most(rows, _USUAL_ROWS)).values
        usual = self.usual.values[~(self.is_same & np.isin(self.usual.rows, rows))]
        lows, middles, highs = quantiles(np.sort(members.T), [0.25, 0.5, 0.75])
        bottoms, centres, tops = quantiles(np.sort(usual.T), [0.05, 0.5, 0.95])
        overlaps = np.minimum((usual >= lows).mean(axis=0), (usual <= highs).mean(axis=0))
        apart = np.abs(middles - centres)
        distances = np.nan_to_num(apart / np.maximum(tops - bottoms, apart / 100 + 1e-300))
        is_missing = np.isnan(members).mean(axis=0) > 0.5
        for place, column in enumerate(columns):
            if column.name in self.ignored:
                overlaps[place] = 2
            elif column.is_categorical or is_missing[place]:
                overlaps[place] = _overlap(column, members[:, place], usual[:, place])
                distances[place] = np.inf if column.kind == "text" else 1
        # Overlaps of a few rows are noise, so among those the farthest column comes first.
        order = np.lexsort((-distances, overlaps.clip(min=0.01)))[:_MOST_TRAITS]
        order = order[: max(1, np.sum(overlaps[order] <= _MOST_OVERLAP))]
        return [_trait(columns[p], members[:, p], usual[:, p]) for p in order]

    def clear_group(self, rows: Rows) -> list[Trait]:
        """The same, but a population of cells goes by its markers, among all the genes."""
        markers = markers_of(self.data, np.sort(rows)) if self.data.schema.components else []
        raised = [m for m in markers if m.direction == "higher" and m.level is None]
        return [Trait(m.column, "high", "") for m in raised[:_MOST_MARKERS]] or self.group(rows)

    def row(self, lone: LoneRow) -> list[Trait]:
        """A lone row's cell may be usual in the table, and odd only for a row like this one."""
        if self.data.schema.components:  # Its places are those of components, and not of genes.
            return self.group(np.array([lone.row]))
        cells, traits = self.data.rows_at(np.array([lone.row])).values, list[Trait]()
        for place in lone.places:
            column, usual = self.data.columns[place], self.usual.values[:, place]
            trait, cell = _trait(column, cells[:, place], usual), cells[0, place]
            if not column.is_categorical and _is_usual(cell, usual):
                nearest = _shown(column, lone.nearest[place])
                trait = trait._replace(usual=f"near {nearest} in such rows")
            if not traits or column.kind != "nominal" or np.mean(usual == cell) < 0.05:
                traits.append(trait)
        return traits[:_MOST_TRAITS]


def _overlap(column: Column, members: Floats, usual: Floats) -> float:
    """The share of the usual rows that have the members' commonest value, or of members without."""
    own, others = np.nan_to_num(members, nan=-np.inf), np.nan_to_num(usual, nan=-np.inf)
    mode = commonest(own)[0]
    if column.kind == "text" and _telling_words(column, members, usual):
        return 0.0
    return float(max(np.mean(others == mode), 1 - np.mean(own == mode)))


def _telling_words(column: Column, members: Floats, usual: Floats) -> list[str]:
    """A few words that most members have. Any handful of free texts has words that others lack."""
    templates = column.templates(members)
    words = discriminative_words(templates, column.templates(usual))[:_WORDS_LISTED]
    has = np.array([[word in text for word in words] for text in map(str.split, templates)], bool)
    has = has[:, is_shared := has.sum(axis=0) >= _FEWEST_SHARING]
    return list(compress(words, is_shared)) if has.any(axis=1).mean() >= _MOSTLY else []


def _trait(column: Column, members: Floats, usual: Floats) -> Trait:
    if column.kind != "text":
        trimmed = 0.25 if _is_usual(np.median(members), usual) else 0.05
        return Trait(column.name, _span(column, members, 0.1), _span(column, usual, trimmed))
    [template] = column.templates(commonest(members)[:1])
    is_mixed = 2 * column.templates(members).count(template) < len(members)
    if is_mixed and (words := _telling_words(column, members, usual)):
        template = f"has the words {', '.join(words)}"
    return Trait(column.name, template or "missing", "", True)


def _is_usual(value: Any, usual: Floats) -> bool:
    low, high = quantiles(np.sort([usual]), [0.05, 0.95])[:, 0]
    return bool(low <= value <= high)


def _span(column: Column, cells: Floats, trimmed: float) -> str:
    if np.isnan(cells).mean() > 0.5:
        return "missing"
    if column.is_categorical:
        mode = commonest(cells)[0]
        share = np.mean(cells == mode)
        return column.show(mode) + (f" in {rate(share)}" if share < 0.995 else "")
    ends = quantiles(np.sort([cells]), [trimmed, 1 - trimmed])[:, 0].tolist()
    texts = [_shown(column, end) for end in ends]
    are_confused = texts[0] == texts[1] and ends[0] != ends[1]
    return " to ".join(column.show_apart(ends) if are_confused else dict.fromkeys(texts))


def _shown(column: Column, value: float) -> str:
    """A measurement needs only a few digits here."""
    is_long = column.kind == "number" and not (column.unit or column.origin) and value % 1
    digits = max(_DIGITS, len(f"{abs(value):.0f}"))
    return f"{value:.{digits}g}" if is_long and value == value else column.show(value)
