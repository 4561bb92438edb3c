"""The cold-start prior: what `find` says of each row, while few rows are labelled."""

import numpy as np

from nearkin.arrays import count
from nearkin.job import Job
from nearkin.models.rare_class.scorer import MEMBER_SCORE
from nearkin.rare.find import prepared_for
from nearkin.rare.lookup.neighbours import Neighbours, Query
from nearkin.rare.membership.model import by_probability
from nearkin.rare.pagerank.local_search import best_search
from nearkin.review import constants as fitted
from nearkin.review.file_format import PriorSample
from nearkin.review.records import Records, background_rows
from nearkin.sampling import at_most, rows_within

_SAMPLE_CELLS, _FEWEST_SAMPLED, _MOST_SAMPLED = 200_000, 400, 1000
_NEGLIGIBLE = 0.02


def prior_weight(labelled: int) -> float:
    """The prior fades as answers come. The first label is the seed's."""
    answers = labelled - 1
    return 1 / (1 + answers / fitted.HALVING_ANSWERS) if answers < fitted.PRIOR_ANSWERS else 0.0


class ColdStartPrior:
    """The membership model's probabilities, with the yeses as seeds and the noes as non-members.

    `chances` has one for each row of the table, and `sample` enough of them to learn from. An
    `earlier` prior of the same job spares preparing the table again.
    """

    def __init__(
        self, job: Job, labels: list[tuple[int, bool]], earlier: "ColdStartPrior | None" = None
    ) -> None:
        self.labels = labels
        self._table: Neighbours = earlier._table if earlier else prepared_for(None, job)[0]
        data, table = job.data, self._table
        rows, is_yes = map(np.array, zip(*labels, strict=True))
        query = Query.of_rows(table, rows[is_yes], rows[~is_yes])
        search = best_search(table, table.profile, query, fitted.SUBGRAPH_SIZES)
        ranked, probabilities, _ = by_probability(search)
        chances = np.zeros(data.height)
        chances[ranked] = probabilities
        self.chances = chances[table.firsts(np.arange(data.height))]

        size = rows_within(_SAMPLE_CELLS, len(data.columns), _FEWEST_SAMPLED, _MOST_SAMPLED)
        likeliest = at_most(ranked[: max(size, 2 * count(probabilities > MEMBER_SCORE))], size)
        # The background's other rows then stand for all whose chance is negligible.
        background = background_rows(data, job.seed)
        kept = np.union1d(likeliest, background[self.chances[background] > _NEGLIGIBLE])
        records = Records.of(data, kept)
        self.sample = PriorSample(kept.tolist(), self.chances[kept].round(3).tolist(), records)
