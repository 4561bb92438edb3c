"""The cross-validated accuracy of `select` or of a given list, and a selection's stability."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from nearkin.job import Job
from nearkin.models.scaling import Scaler
from nearkin.neighbors import workers
from nearkin.selection.score import Scorer, columns_of
from nearkin.selection.search import Search
from nearkin.validation.cross_validation import cross_validate
from nearkin.validation.evaluation import FOLDS
from nearkin.validation.holdout import Holdout
from nearkin.validation.sample import Sample, can_be_learned

_FEWEST_RESAMPLED = 400  # rows, but at most half of the sample


def check_search(
    job: Job, sample: Sample, n_columns: int | None, excluded: Sequence[int] = ()
) -> Holdout:
    """Cross-validate the search among all but the `excluded` columns."""
    names = job.data.names

    def choose(training: Sample, scaler: Scaler) -> list[list[int]]:
        search = Search(Scorer(training, scaler), job.data.kept, excluded)
        path = search.choose()
        return [columns_of(search.resized(path, n_columns or len(path)))]

    with job.workers("Checking on unseen rows"):
        [check] = cross_validate(job, sample, choose, excluded)
        workers.begin("Choosing again on resamples")
        choices = check.fold_columns.copy()
        for some in _subsamples(sample, FOLDS - len(choices), job.seed):
            choices.append([names[column] for column in choose(some, some.fit_scaler())[0]])
    times = Counter(name for chosen in choices for name in chosen)
    shares = {name: times[name] / len(choices) for name in sorted(names, key=lambda n: -times[n])}
    return replace(check, frequencies=shares, resamples=len(choices))


def check_list(job: Job, sample: Sample, columns: list[int]) -> Holdout:
    """Cross-validate a fixed list of columns."""
    with job.workers("Checking on unseen rows"):
        [check] = cross_validate(job, sample, lambda *_: [columns])
    return replace(check, columns=check.fold_columns[0])


def _subsamples(sample: Sample, count: int, seed: int) -> Iterator[Sample]:
    """Random fifths of the groups, which measure stability where too few folds were needed."""
    rng, groups = np.random.default_rng(seed), sample.groups
    share = max(1 / FOLDS, min(0.5, _FEWEST_RESAMPLED / len(groups)))
    for _ in range(count):
        taken = rng.permutation(groups.max() + 1)[groups] < max(share * (groups.max() + 1), 2)
        if can_be_learned(sample.targets[taken], groups[taken]):
            yield sample.at(taken)
